/* Writes snapshots to a recording, without ever waiting for the disk until it is closed. */
#pragma once

#include "base/error.h"
#include "recording/claim.h"
#include "recording/snapshot.h"
#include "recording/wire.h"

#define WRITER_KEY_FRAME_SAMPLES 64

struct async_thread;
struct writer;

enum writer_mode {
    WRITER_NEW,     /* fails with EEXIST rather than touch a file */
    WRITER_REPLACE, /* fails with EEXIST unless claim_open allows it */
};

/* NULL on failure, with errno set. A file system that takes over 2 s to answer is not waited for.
 */
struct writer *writer_open(const char *path, enum writer_mode mode, struct error *why);
/* As with WRITER_NEW, but the thread makes the file at the first flush, so this never fails. */
struct writer *writer_open_later(struct async_thread *thread, const char *path);
/* As writer_open, for a claim, which is copied. */
struct writer *writer_open_as(const char *path, const struct claim *claim, struct error *why);
/* The path that its claim took, and the claim as it then was, which the writer owns. NULL unless
 * the file is open by the deadline. */
const char *writer_await_path(struct writer *writer, int64_t deadline_ns,
                              const struct claim **claim);
void writer_add(struct writer *writer, const struct snapshot *snapshot);
/* It is written with the next sample. */
void writer_add_json(struct writer *writer, enum record_type type, const json_t *object);
/* A whole record that depends on no sample. False if there is no room for it. */
bool writer_add_record(struct writer *writer, struct text record);
/* Starts writing what was added. */
void writer_flush(struct writer *writer);
/* Waits while much is unwritten. Only for a program that is not monitoring a job. */
void writer_wait_for_room(struct writer *writer);
/* The size that the file will have once all that was added is written. */
size_t writer_size(const struct writer *writer);
bool writer_is_failing(struct writer *writer, struct error *why);
/* `snapshot` holds the last sample added. Frees the writer, and leaves its file to the caller. */
struct async_file *writer_end(struct writer *writer, const struct snapshot *snapshot,
                              const json_t *end);
/* The same, and closes the file. False if anything was lost. */
bool writer_close(struct writer *writer, const struct snapshot *snapshot, const json_t *end,
                  int64_t deadline_ns, struct error *why);
