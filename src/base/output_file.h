/* Writes a file whose name the user chose, without destroying a file of another kind. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* How to recognise what an earlier run wrote. */
struct output_kind {
    const char *name;  /* for messages: "a report" */
    const char *start; /* its first bytes */
    const char *mark;  /* text that is near its start; may be NULL */
};

/* True unless `path` is a regular file with other content, or one that cannot be read. Then errno
 * is EEXIST. */
bool output_may_replace(const char *path, const struct output_kind *kind, struct error *why);
/* A failure leaves the earlier output. Links are followed, and devices and FIFOs are written to. */
bool output_write(const char *path, const struct output_kind *kind, struct text content,
                  struct error *why);
