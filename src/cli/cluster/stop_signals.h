/* SIGINT and SIGTERM, for the commands that run until one of them comes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Keeps them for stop_signals_wait, also in the threads that start after this. */
void stop_signals_hold(void);
/* Whether one has come within that time. */
bool stop_signals_wait(int64_t timeout_ns);
/* Until they are held again, each ends the process at once, with the status 0. */
void stop_signals_exit_at_once(void);
