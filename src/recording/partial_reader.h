/* Readers that read no more of a recording than is needed, and can be kept without its file.
 * They only borrow a descriptor, for the length of a call. reader_close frees them. */
#pragma once

#include <sys/types.h>

#include "recording/reader.h"
#include "recording/sample_codec.h"

struct outline {
    bool has_samples, has_end;
    int64_t first_s, last_s; /* no sample's wall-clock second lies outside these */
    int64_t start_epoch_us;  /* as of the first sample */
    off_t last_key_frame;
};

/* Reads just the file's start and its end. The snapshot has metadata, but no series. `name` stands
 * for the file in messages. NULL on failure. */
struct reader *partial_reader_outline(int fd, const char *name, struct outline *out,
                                      struct error *why);
/* A reader whose snapshot has every series and the latest metadata. It gives no samples, and its
 * first_* members mean nothing. */
struct reader *partial_reader_describe(int fd, const struct outline *outline, struct error *why);
/* Brings such a reader up to the end of a file that has grown. */
void partial_reader_catch_up(struct reader *described, int fd);

/* A reader that gives all that reader_open's does. */
struct reader *partial_reader_whole(int fd, struct error *why);
/* A reader whose snapshot has only these series, under their positions in `ids` as ids. The ids
 * must rise, and include their series' clocks. It leaves each sample's values in its state, for
 * sample_state_publish. */
struct reader *partial_reader_narrow(const struct reader *described, const size_t *ids,
                                     size_t count);
const struct sample_state *partial_reader_state(const struct reader *narrow);
/* For a reader from reader_open, before its first sample: takes a metric's series out of its
 * snapshot, which changes the others' ids. It does nothing if the file is damaged or may grow. */
void partial_reader_leave_out(struct reader *reader, enum metric_id metric);
/* Calls of a narrow reader's reader_next go between these two. */
void partial_reader_resume(struct reader *reader, int fd);
void partial_reader_pause(struct reader *reader);
/* The offset before which it reads nothing more. */
off_t partial_reader_position(const struct reader *reader);
/* A sentence on what could not be read so far, or NULL. */
const char *partial_reader_damage(const struct reader *reader);
