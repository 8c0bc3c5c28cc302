#include "job/packed_signals.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "job/signal_columns.h"
#include "recording/wire.h"

/* Half of the usual limit. */
#define HIGHEST_DESCRIPTOR 512

struct signal_archive {
    int fd;
    atomic_size_t users;
};

struct signal_archive *signal_archive_open(const char *path)
{
    int fd = file_open_regular(path);
    if (fd < 0 || fd > HIGHEST_DESCRIPTOR) {
        file_close(&fd);
        return NULL;
    }
    struct signal_archive *archive = alloc_zeroed(1, sizeof *archive);
    archive->fd = fd;
    archive->users = 1;
    return archive;
}

void signal_archive_release(struct signal_archive *archive)
{
    if (!archive || --archive->users)
        return;
    file_close(&archive->fd);
    free(archive);
}

void packed_signals_locate(struct packed_signals *packed, struct text bytes,
                           struct signal_archive *archive, size_t offset)
{
    packed->length = bytes.length;
    packed->archive = archive;
    packed->offset = offset;
    if (archive)
        archive->users++;
    else
        packed->bytes = memcpy(alloc_zeroed(bytes.length, 1), bytes.start, bytes.length);
}

struct packed_signals packed_signals_make(const struct signals *levels)
{
    struct packed_signals packed = {0};
    struct buffer plain = {0}, bytes = {0};
    for (enum level_id level = 0; level < SIGNAL_LEVELS; level++) {
        size_t before = plain.length;
        signal_columns_put(&plain, &levels[level]);
        packed.column_bytes[level] = plain.length - before;
    }
    if (plain.length <= WIRE_MAX_PAYLOAD_BYTES) {
        wire_put_packed_with(&bytes, buffer_text(&plain), WIRE_QUICK);
        packed_signals_locate(&packed, buffer_text(&bytes), NULL, 0);
    }
    buffer_free(&plain);
    buffer_free(&bytes);
    return packed;
}

struct signals packed_signals_unpack(const struct packed_signals *packed, enum level_id level,
                                     struct signals shape, struct pool *pool)
{
    struct buffer fetched = {0}, plain = {0};
    struct wire_input in = {.rest = {packed->bytes, packed->length}};
    struct signals signals = {0};
    size_t from_end = 0;
    for (enum level_id later = level; later < SIGNAL_LEVELS; later++)
        from_end += packed->column_bytes[later];
    if (packed->archive) {
        char *bytes = buffer_reserve(&fetched, packed->length);
        ssize_t length = pread(packed->archive->fd, bytes, packed->length, (off_t)packed->offset);
        in.rest = (struct text){bytes, length > 0 ? (size_t)length : 0};
    }
    if (shape.count && wire_unpack(&in, &plain) && from_end <= plain.length)
        signals = signal_columns_get(
            &(struct text){plain.bytes + plain.length - from_end, from_end}, (double)shape.count,
            (double)shape.gpu_count, (struct signal_column_names){0}, pool);
    buffer_free(&fetched);
    buffer_free(&plain);
    return signals;
}

void packed_signals_free(struct packed_signals *packed)
{
    signal_archive_release(packed->archive);
    free(packed->bytes);
}
