/* A message for the user, filled in by whatever failed and printed by the command line. */
#pragma once

#include <stdbool.h>

struct error {
    char text[1024];
    const char *remedy; /* what an administrator would change, or NULL; never freed */
};

/* All return false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Appends the text of errno. */
bool error_system(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Adds a remedy to a message that has been set. */
bool error_advise(struct error *error, const char *remedy);
