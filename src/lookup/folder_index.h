/* What has been worked out from a folder's recordings, kept in a file of the user's cache folder.
 * A key is made from all that its value depends on, so no value can be stale. Any value can be
 * lost. Any thread may call these, and any number of processes may share the file. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "recording/partial_reader.h"

struct folder_index;

/* `part` names one of the folder's files. It never fails: without a private cache folder, the index
 * lasts only until it is closed. The other functions also take NULL, which holds nothing. */
struct folder_index *folder_index_open(const char *folder, const char *part);
/* The value points into `scratch`. */
bool folder_index_get(struct folder_index *index, uint64_t key, struct buffer *scratch,
                      struct text *value);
void folder_index_put(struct folder_index *index, uint64_t key, struct text value);
/* Writes what has been put. If the file has far more records than `key_count`, or is damaged, it is
 * written anew with only these keys. */
void folder_index_save(struct folder_index *index, const uint64_t *keys, size_t key_count);
void folder_index_close(struct folder_index *index);

/* Whether it is worth indexing a recording, which it is not while it may still grow. */
bool folder_index_takes_file(const struct outline *outline);
/* It changes with the file's content, and with who may read it. `name` is within the folder. */
uint64_t folder_index_key_of_file(const char *name, const struct stat *status);
