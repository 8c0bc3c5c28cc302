#include "recording/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lease.h"
#include "base/number.h"
#include "jobvitals/version.h"
#include "recording/remote.h"

#define WINDOW_BYTES ((size_t)256 * 1024)
/* Clearing a whole window would take longer than reading a small file. */
#define FIRST_WINDOW_BYTES ((size_t)16 * 1024)
/* Chance damage rarely passes for a frame. This bounds the work on a file full of false ones. */
#define FALSE_FRAME_BUDGET_BYTES (64 * WIRE_MAX_PAYLOAD_BYTES)

static _Atomic uint64_t failed_reads;

uint64_t scanner_failed_reads(void)
{
    return failed_reads;
}

/* At least `wanted` bytes from `offset`, unless the file ends first. */
static struct text bytes_at(struct scanner *scanner, off_t offset, size_t wanted)
{
    struct buffer *window = &scanner->window;
    off_t window_end = scanner->window_start + (off_t)window->length;
    if (offset < scanner->window_start || offset + (off_t)wanted > window_end) {
        size_t size =
            wanted + (window->length < FIRST_WINDOW_BYTES ? FIRST_WINDOW_BYTES : WINDOW_BYTES);
        buffer_resize(window, 0);
        ssize_t count = pread(scanner->fd, buffer_reserve(window, size), size, offset);
        if (count < 0) {
            scanner->read_error = errno;
            failed_reads++;
        }
        buffer_resize(window, (size_t)at_least_zero(count));
        scanner->window_start = offset;
    }
    size_t skipped = (size_t)(offset - scanner->window_start);
    return (struct text){window->bytes + skipped, window->length - skipped};
}

bool scanner_check(const struct scanner *scanner, const char *path, struct error *why)
{
    return !scanner->read_error ||
           error_set(why, "cannot read %s: %s", path, strerror(scanner->read_error));
}

static bool check_header(struct scanner *scanner, const char *path, struct error *why)
{
    struct text header = bytes_at(scanner, 0, WIRE_HEADER_BYTES);
    if (scanner->read_error == ESPIPE)
        return error_set(why, "%s is a pipe; save the recording to a file first", path);
    if (!scanner_check(scanner, path, why))
        return false;
    if (header.length == 0)
        return error_set(why, "%s is empty, not a jobvitals recording", path);
    if (text_skip_prefix(&header, "\x1f\x8b"))
        return error_set(why, "%s is not a jobvitals recording but a gzip file; unpack it", path);
    size_t compared = (size_t)min64((int64_t)header.length, WIRE_MAGIC_BYTES);
    if (memcmp(header.start, WIRE_MAGIC, compared) != 0)
        return error_set(why, "%s is not a jobvitals recording", path);

    struct wire_input in = {.rest = header};
    wire_get_bytes(&in, WIRE_MAGIC_BYTES);
    uint64_t version = wire_get_fixed(&in, WIRE_HEADER_BYTES - WIRE_MAGIC_BYTES);
    if (version > JOBVITALS_FORMAT_VERSION)
        return error_set(why,
                         "%s has format version %" PRIu64 ", which is newer than this jobvitals "
                         "reads (%d); upgrade jobvitals",
                         path, version, JOBVITALS_FORMAT_VERSION);
    return true;
}

bool scanner_open(struct scanner *scanner, const char *path, struct error *why)
{
    *scanner = (struct scanner){.position = WIRE_HEADER_BYTES};
    bool is_remote = remote_has(path);
    scanner->fd = is_remote ? remote_recordings->open(path, why)
                            : lease_open(AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (scanner->fd < 0)
        return !is_remote && error_system(why, "cannot read %s", path);
    if (check_header(scanner, path, why))
        return true;
    scanner_close(scanner);
    return false;
}

bool scanner_borrow(struct scanner *scanner, int fd, const char *name, struct error *why)
{
    *scanner = (struct scanner){.fd = fd, .position = WIRE_HEADER_BYTES};
    if (check_header(scanner, name, why))
        return true;
    scanner_detach(scanner);
    return false;
}

void scanner_detach(struct scanner *scanner)
{
    scanner->fd = -1;
    buffer_free(&scanner->window);
}

bool scanner_next(struct scanner *scanner, struct scanned *found)
{
    struct record *record = &found->record;
    size_t wasted_bytes = 0;
    for (off_t offset = scanner->position; wasted_bytes < FALSE_FRAME_BUDGET_BYTES; offset++) {
        struct text bytes = bytes_at(scanner, offset, WIRE_MAX_FRAME_HEAD_BYTES);
        if (bytes.length == 0)
            break;
        bool was_checked = offset == scanner->position && offset < scanner->checked_until;
        enum frame_status (*parse)(struct text, struct record *) =
            was_checked ? wire_parse_frame : wire_parse_record;
        enum frame_status status = parse(bytes, record);
        if (status == FRAME_SHORT)
            status = parse(bytes_at(scanner, offset, record->size), record);
        if (status == FRAME_WHOLE) {
            found->offset = offset;
            found->skipped_bytes = offset - scanner->position;
            scanner->position = offset + (off_t)record->size;
            return true;
        }
        wasted_bytes += record->size - 1;
    }
    return false;
}

off_t scanner_bytes_left(const struct scanner *scanner)
{
    struct stat status;
    return fstat(scanner->fd, &status) == 0 ? at_least_zero(status.st_size - scanner->position) : 0;
}

void scanner_close(struct scanner *scanner)
{
    file_close(&scanner->fd);
    buffer_free(&scanner->window);
}
