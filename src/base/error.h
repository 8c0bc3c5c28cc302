/* A message for the user, filled in by whatever failed and printed by the command line. */
#pragma once

#include "base/reason.h"

struct error {
    char text[1024];
    const char *remedy;    /* what an administrator would change, or NULL; never freed */
    enum reason_code code; /* for callers that depend on the cause */
};

/* All return false, so that a failing function can end with `return error_set(...)`.
 * This one's code is REASON_FAILED. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
bool error_coded(struct error *error, enum reason_code code, const char *format, ...)
    PRINTF_LIKE(3);
bool error_from_reason(struct error *error, struct reason reason);
/* Appends the text of errno, which also gives the code. */
bool error_system(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts words before a message that has been set, and keeps its code and remedy. */
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Adds a remedy to a message that has been set. */
bool error_advise(struct error *error, const char *remedy);

/* Its detail belongs to `error`. */
static inline struct reason error_reason(const struct error *error)
{
    return (struct reason){error->code ? error->code : REASON_FAILED, error->text};
}
