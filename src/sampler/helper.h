/* Runs the collectors that may block in a child process, and holds their latest readings.
 *
 * A thread would not do: one that is stuck in a driver or on a dead mount keeps its whole process
 * from exiting, and the job's end would wait for it. */
#pragma once

#include "collect/collector.h"

struct helper;

/* Adds the process to `monitor`. NULL on failure. */
struct helper *helper_start(const struct collect_env *env, struct monitor_processes *monitor,
                            collector_list collectors, struct error *why);
/* Asks for readings for the sample that is due at `wanted_ns`. */
void helper_schedule(struct helper *helper, int64_t wanted_ns);
void helper_ask_now(struct helper *helper, bool last);
/* Waits for the answers, but not for a thread that has been slower than `timeout_ns` before. */
void helper_await(struct helper *helper, int64_t timeout_ns, struct snapshot *out);
/* Adds the readings that are fresh to the tick's snapshot, and notes those that are not. */
void helper_record(struct helper *helper, const struct tick *tick);
/* In the latest sample. */
bool helper_gave_values(const struct helper *helper, const struct collector *collector);
bool helper_has_ended(const struct helper *helper);
bool helper_has_heard_all(const struct helper *helper);
/* Waits only a moment for the process to go. */
void helper_stop(struct helper *helper);
