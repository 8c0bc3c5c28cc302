/* Which recordings a folder holds now, whose they are, and what time they cover. */
#pragma once

#include "query/points.h"
#include "query/store.h"
#include "recording/partial_reader.h"

struct folder_file {
    char *name;      /* within the folder: FILE or FOLDER/FILE */
    uint64_t serial; /* stays while the file only grows; no other file ever has it */
    uint64_t key;    /* in the folder's index; it changes whenever the file does */
    dev_t device;
    ino_t inode;
    off_t size;
    struct origin origin;
    struct outline outline;
};

typedef ARRAY(struct folder_file) file_selection;

struct catalog;

/* NULL on failure. */
struct catalog *catalog_open(const char *path, bool keeps_index, struct error *why);
/* Scans the folder again, and copies out the scope's files (all for NULL), by host and start. Of
 * several copies of one recording, only the longest is given. */
bool catalog_select(struct catalog *catalog, const struct scope *scope, file_selection *out,
                    struct error *why);
/* Scans the folder again, unless a scan has begun since the scope was asked for. That may be NULL.
 */
bool catalog_scan(struct catalog *catalog, const struct scope *scope, struct error *why);
/* Shows each file of the last scan, in no order and with any copies. If `version` is given and the
 * files are as they were at that version, it shows none and returns false. */
bool catalog_visit(struct catalog *catalog, uint64_t *version,
                   void (*visit)(void *context, const struct folder_file *), void *context);
bool catalog_is_in_scope(const struct folder_file *file, const struct scope *scope);
/* Makes `host`, which is zero at first, the next host's part of `files`. False after the last. */
bool file_selection_next_host(const file_selection *files, file_selection *host);
/* It copies the strings too. */
void file_selection_add(file_selection *files, const struct folder_file *file);
/* By host and start. Of several copies of one recording, it keeps the longest. */
void file_selection_sort(file_selection *files);
void file_selection_free(file_selection *files);
/* A descriptor of that very file; or -1, if it has gone or is noted as unreadable. */
int catalog_open_file(struct catalog *catalog, const struct folder_file *file);
void catalog_note_trouble(struct catalog *catalog, const struct folder_file *file,
                          const char *reason);
/* A new array of objects with `file` and `reason`, as of the last scan. */
json_t *catalog_troubles(struct catalog *catalog);
/* The same, however many there are. */
json_t *catalog_all_troubles(struct catalog *catalog);
void catalog_close(struct catalog *catalog);
