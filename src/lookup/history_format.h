/* The bytes of the history's files. docs/history.md specifies them. */
#pragma once

#include "lookup/job_names.h"
#include "lookup/job_row.h"

#define HISTORY_VERSION 1

/* What the history says of one recording. It owns nothing. */
struct noted_file {
    uint64_t source;
    uint64_t version;        /* rises as the recording grows */
    int64_t recording_bytes; /* when it was read for this note; 0 if its monitor wrote the note */
    double end_time;         /* of its last sample so far */
    struct job_names names;
    const char *scheduler; /* its key, or "" */
    const char *path;      /* absolute, or "" */
    struct text contents;  /* from which history_decode_contents makes the file; may be empty */
    const char *pack;      /* not stored: the file that may hold its contents, or NULL */
};

struct noted_row {
    uint64_t files_hash, thresholds_hash; /* of what it was made from */
    int64_t noted_us;
    struct job_row row;
    bool is_merged; /* with another store's files. `files_hash` is then of the versions of both */
};

/* Zero is a valid empty one. It owns its rows, and all that its files point to. */
struct history_notes {
    ARRAY(struct noted_file) files;
    ARRAY(struct noted_row) rows;
    struct pool pool;
};

/* The pack that a noted file's contents point into. Zero if they are from a note. */
struct contents_place {
    struct signal_archive *archive;
    const char *bytes; /* of the whole pack */
};

/* Zero is valid. */
struct history_encoder {
    struct buffer index, listings; /* of the records that are still open */
    struct buffer records, contents;
    bool is_transient; /* a later note is to replace this one, so time counts more than size */
};

/* It points into the file, and has no contents. */
struct noted_file noted_file_of(const struct job_file *file, const char *path);
static inline bool noted_file_has_end(const struct noted_file *file)
{
    return file->version & 1;
}
/* What a file adds to the `files_hash` of its job's row. */
uint64_t noted_file_hash(const struct noted_file *file);
uint64_t history_hash_thresholds(const json_t *thresholds);

/* Its contents too, if it has any. */
void history_encode_noted_file(struct history_encoder *encoder, const struct noted_file *file);
/* `noted` is of this file, from which the contents are made. */
void history_encode_file(struct history_encoder *encoder, struct noted_file noted,
                         const struct job_file *file);
void history_encode_row(struct history_encoder *encoder, const struct noted_row *row);
/* Writes a whole file to `out`, and leaves the encoder empty. If `contents` is not NULL, the
 * recordings' contents go into that as a second whole file. */
void history_encoder_finish(struct history_encoder *encoder, struct buffer *out,
                            struct buffer *contents);

/* Adds what a file holds, which anyone may have written. False if it is cut short, damaged or of
 * another version; what came before the fault has then been added. */
bool history_decode(struct text bytes, bool needs_listings, struct history_notes *out);
/* Points the contents of these files into the bytes, if those hold them. */
void history_find_contents(struct text bytes, struct noted_file *const *files, size_t count);
/* A new file without a path, or NULL. With a `place`, a task's signals stay packed. */
struct job_file *history_decode_contents(const struct noted_file *noted,
                                         const struct contents_place *place);
void history_notes_free(struct history_notes *notes);
