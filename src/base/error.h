/* A message for the user, filled in by whatever failed and printed by the command line. */
#pragma once

#include <stdbool.h>

struct error {
    char text[1024];
};

/* Both return false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Appends the text of errno. */
bool error_system(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
