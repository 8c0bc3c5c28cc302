/* Finds the intact records of a recording, and steps over whatever lies between them. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "recording/wire.h"

struct scanner {
    int fd;
    off_t position;      /* of the next record; the caller may move it to an earlier record */
    off_t checked_until; /* up to there, the caller has found the file to be sound records */
    int read_error;
    struct buffer window;
    off_t window_start;
};

struct scanned {
    struct record record; /* its payload lasts until the next call */
    off_t offset;
    off_t skipped_bytes; /* damage just before it */
};

/* Checks the header. */
bool scanner_open(struct scanner *scanner, const char *path, struct error *why);
/* The same for an open file, which `name` stands for in messages. It stays the caller's, who ends
 * with scanner_detach. */
bool scanner_borrow(struct scanner *scanner, int fd, const char *name, struct error *why);
/* Frees the window and forgets the descriptor. Setting `fd` again lets it go on. */
void scanner_detach(struct scanner *scanner);
/* False at the end, where the position stays before any torn tail: the file may yet grow. */
bool scanner_next(struct scanner *scanner, struct scanned *found);
/* False if the file system has failed a read. */
bool scanner_check(const struct scanner *scanner, const char *path, struct error *why);
/* The bytes between the position and the end of the file. */
off_t scanner_bytes_left(const struct scanner *scanner);
void scanner_close(struct scanner *scanner);
/* Of all scanners of this process. An input error may pass, so what was worked out while this
 * number rose must not be kept for later. */
uint64_t scanner_failed_reads(void);
