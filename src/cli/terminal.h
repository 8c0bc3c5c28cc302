/* A full-screen view that leaves the terminal as it found it, also after a signal or Ctrl-Z. */
#pragma once

#include <termios.h>

#include "base/text.h"

struct terminal {
    struct termios saved;
    bool has_keyboard;
    int signal_fd;
    size_t width, height;
};

void terminal_open(struct terminal *terminal);
void terminal_show(struct text lines);
/* Waits, unless the size changes. False when the user wants to leave. */
bool terminal_wait(struct terminal *terminal, int milliseconds);
void terminal_close(struct terminal *terminal);
