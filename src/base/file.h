/* Small file helpers. Those that return false leave the cause in errno. */
#pragma once

#include <dirent.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/error.h"

/* Reads a whole file into `out`. */
bool file_read(struct buffer *out, const char *path_format, ...) PRINTF_LIKE(2);
/* The same for a kernel's file that is made in one piece, which saves the read that finds its end.
 */
bool file_read_piece(struct buffer *out, const char *path_format, ...) PRINTF_LIKE(2);
/* For a file that holds one value. */
bool file_read_integer(int64_t *value, const char *path_format, ...) PRINTF_LIKE(2);
/* The integer after a key, as text_keyed_integer finds it. */
bool file_read_keyed(int64_t *value, const char *key, const char *path_format, ...) PRINTF_LIKE(3);
/* The first line, without trailing blanks; NULL on failure. The caller frees it. */
char *file_read_line(const char *path_format, ...) PRINTF_LIKE(1);
/* The names in a directory that match a pattern as in ksh, with cpu2 before cpu10. Empty on
 * failure. */
string_list file_list(const char *pattern, const char *path_format, ...) PRINTF_LIKE(2);
/* The same, with the directory before each name. */
string_list file_list_paths(const char *pattern, const char *path_format, ...) PRINTF_LIKE(2);
bool file_has_match(const char *pattern, const char *path_format, ...) PRINTF_LIKE(2);
/* That order, for qsort over strings. */
int file_compare_names(const void *a, const void *b);
bool file_exists(const char *path_format, ...) PRINTF_LIKE(1);
bool file_is_on_path(const char *name);
/* The path from the root, without "." and repeated slashes. Links are not resolved, so no file
 * system is asked. It stays relative if the working folder is gone. The caller frees it. */
char *file_absolute_path(const char *path);
int file_open(const char *path_format, ...) PRINTF_LIKE(1);
/* Opens a regular file for reading, and nothing else. Returns -1 on failure. */
int file_open_regular(const char *path);
DIR *file_open_directory(const char *path_format, ...) PRINTF_LIKE(1);

/* Reads an open file again from its start. For kernel files that are made in one piece, where a
 * short read is the end. */
bool file_reread(int fd, struct buffer *out);
/* The same, as a text in `scratch`. It is empty on failure, or if `fd` is -1. */
struct text file_reread_text(int fd, struct buffer *scratch);
/* As file_reread, for kernel tables, which come a page at a time. */
bool file_reread_table(int fd, struct buffer *out);
/* The same for a table whose rows are all under 2 KiB, which saves the read that finds its end. */
bool file_reread_short_rows(int fd, struct buffer *out);

bool file_write_all(int fd, const void *bytes, size_t length);
/* For a kernel's file that takes a setting. It makes no new file. */
bool file_write_setting(const char *setting, const char *path_format, ...) PRINTF_LIKE(2);
/* Replaces the file in one step, so that a failure leaves the old one. */
bool file_replace(const char *path, struct text content, struct error *why);
/* The same, and a power cut too leaves one or the other whole. */
bool file_replace_durably(const char *path, struct text content, struct error *why);
/* Removes what a process that was killed while it replaced this file has left. One that had our
 * process id would keep us from replacing it. */
void file_remove_drafts(const char *folder, const char *name);
bool file_make_directories(const char *path);
/* Closes an open descriptor, and marks it closed. */
void file_close(int *fd);
