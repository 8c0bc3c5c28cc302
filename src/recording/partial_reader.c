#include "recording/partial_reader.h"

#include <sys/stat.h>

#include "base/array.h"
#include "base/number.h"
#include "recording/reader_state.h"

#define FIRST_TAIL_BYTES (128 * KIB)
#define NO_OFFSET ((off_t)INT64_MAX)

static struct reader *begin(int fd, const char *name, struct error *why)
{
    struct reader *reader = alloc_zeroed(1, sizeof *reader);
    if (!scanner_borrow(&reader->scanner, fd, name, why)) {
        free(reader);
        return NULL;
    }
    snapshot_init(&reader->snapshot);
    return reader;
}

static int64_t second_at(int64_t start_epoch_us, uint64_t time_us)
{
    return (int64_t)((uint64_t)start_epoch_us + time_us) / 1000000;
}

/* Up to the first key frame that has metadata before it. False if there is no key frame. */
static bool read_head(struct reader *reader)
{
    for (struct scanned found; !(reader->has_meta && reader->key_frames.count) &&
                               scanner_next(&reader->scanner, &found);) {
        unsigned type = found.record.type;
        if (type == RECORD_KEY_FRAME || type == RECORD_META || type == RECORD_META_COPY)
            reader_take_in(reader, &found);
    }
    return reader->key_frames.count;
}

static void read_tail(struct scanner *scanner, struct outline *out)
{
    int64_t latest_epoch_us = out->start_epoch_us, epoch_us;
    uint64_t index, time_us = 0;
    for (struct scanned found; scanner_next(scanner, &found);) {
        struct text payload = found.record.payload;
        if (found.record.type == RECORD_KEY_FRAME &&
            sample_peek_key(payload, &index, &time_us, &epoch_us)) {
            out->last_key_frame = found.offset;
            latest_epoch_us = max64(latest_epoch_us, epoch_us);
        } else if (found.record.type == RECORD_SAMPLE) {
            time_us += sample_peek_step_us(payload);
        }
        out->has_end |= found.record.type == RECORD_END;
    }
    out->last_s = max64(out->first_s, second_at(latest_epoch_us, time_us));
}

struct reader *partial_reader_outline(int fd, const char *name, struct outline *out,
                                      struct error *why)
{
    *out = (struct outline){0};
    struct reader *reader = begin(fd, name, why);
    if (!reader)
        return NULL;
    struct stat status;
    out->has_samples = read_head(reader) && fstat(fd, &status) == 0;
    if (out->has_samples) {
        out->start_epoch_us = reader->snapshot.first_start_epoch_us;
        /* Samples before a damaged first key frame are recovered from the next. */
        const struct key_frame *first = &reader->key_frames.items[0];
        out->first_s = second_at(out->start_epoch_us, first->index ? 0 : first->time_us);
        off_t from = NO_OFFSET;
        for (off_t bytes = FIRST_TAIL_BYTES; !out->last_key_frame && from > first->offset;
             bytes *= 8) {
            reader->scanner.position = from = max64(first->offset, status.st_size - bytes);
            read_tail(&reader->scanner, out);
        }
    }
    partial_reader_pause(reader);
    return reader;
}

static bool is_fully_described(const struct reader *reader)
{
    EACH (series, reader->snapshot.series)
        if (!series->name)
            return false;
    return reader->has_meta && !reader->damaged_bytes;
}

static struct reader *describe_from(int fd, off_t offset, struct error *why)
{
    struct reader *reader = begin(fd, "it", why);
    if (reader) {
        reader->scanner.position = offset;
        partial_reader_catch_up(reader, fd);
    }
    return reader;
}

/* A writer that closes its file describes everything once more, after the last key frame. */
struct reader *partial_reader_describe(int fd, const struct outline *outline, struct error *why)
{
    if (outline->has_end && outline->last_key_frame) {
        struct reader *reader = describe_from(fd, outline->last_key_frame, why);
        if (!reader || is_fully_described(reader))
            return reader;
        reader_close(reader);
    }
    return describe_from(fd, WIRE_HEADER_BYTES, why);
}

struct reader *partial_reader_whole(int fd, struct error *why)
{
    struct reader *reader = describe_from(fd, WIRE_HEADER_BYTES, why);
    if (reader)
        reader->scanner.position = WIRE_HEADER_BYTES;
    return reader;
}

void partial_reader_catch_up(struct reader *described, int fd)
{
    partial_reader_resume(described, fd);
    for (struct scanned found; scanner_next(&described->scanner, &found);)
        reader_take_in(described, &found);
    partial_reader_pause(described);
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const size_t *)a, *(const size_t *)b);
}

struct reader *partial_reader_narrow(const struct reader *described, const size_t *ids,
                                     size_t count)
{
    struct reader *reader = alloc_zeroed(1, sizeof *reader);
    reader->is_narrow = true;
    reader->scanner = (struct scanner){.fd = -1, .position = WIRE_HEADER_BYTES};
    reader->described_until = NO_OFFSET;
    reader->state.filter = sample_filter_new(ids, count);
    snapshot_init(&reader->snapshot);
    json_object_update(reader->snapshot.meta, described->snapshot.meta);
    for (size_t i = 0; i < count; i++) {
        const struct series *whole = &described->snapshot.series.items[ids[i]];
        snapshot_extend(&reader->snapshot, i + 1);
        if (!whole->name)
            continue;
        struct metric metric = {
            .name = whole->name, .unit = whole->unit, .kind = whole->kind, .scale = whole->scale};
        struct series *series =
            snapshot_define_at(&reader->snapshot, i, &metric, (const char *const *)whole->labels);
        const size_t *clock =
            whole->has_clock ? bsearch(&whole->clock, ids, count, sizeof *ids, compare_ids) : NULL;
        series->has_clock = clock != NULL;
        series->clock = clock ? (size_t)(clock - ids) : 0;
    }
    return reader;
}

const struct sample_state *partial_reader_state(const struct reader *narrow)
{
    return &narrow->state;
}

void partial_reader_leave_out(struct reader *reader, enum metric_id metric)
{
    struct snapshot *snapshot = &reader->snapshot;
    struct series *all = snapshot->series.items;
    bool is_a_clock =
        ARRAY_FIND(one, snapshot->series, one->has_clock && all[one->clock].metric == metric);
    if (!reader->end || reader->damaged_bytes || is_a_clock ||
        !ARRAY_FIND(one, snapshot->series, one->metric != metric))
        return;
    ARRAY(size_t) ids = {0};
    for (size_t id = 0; id < snapshot->series.count; id++) {
        if (all[id].metric == metric) {
            free(all[id].labels);
            continue;
        }
        size_t clock = all[id].clock;
        all[id].clock = ARRAY_FIRST_WHERE(kept, ids, *kept >= clock);
        all[ids.count] = all[id];
        *ARRAY_ADD(ids) = id;
    }
    if (ids.count < snapshot->series.count)
        reader->state.filter = sample_filter_new(ids.items, ids.count);
    snapshot->series.count = ids.count;
    free(ids.items);
}

void partial_reader_resume(struct reader *reader, int fd)
{
    reader->scanner.fd = fd;
}

void partial_reader_pause(struct reader *reader)
{
    scanner_detach(&reader->scanner);
}

off_t partial_reader_position(const struct reader *reader)
{
    return reader->scanner.position;
}

const char *partial_reader_damage(const struct reader *reader)
{
    if (reader->scanner.read_error)
        return "an input error stopped its reading early";
    return reader->lost_samples || reader->undecoded_samples || reader->damaged_bytes
               ? "some of its records are damaged or missing; the rest is shown"
               : NULL;
}
