#include "profile/native/ring_record.h"

#include <string.h>

/* It starts a sample, and ends every other record. */
struct sample_id {
    uint32_t pid, thread;
    uint64_t time_ns, event_id;
};

struct cursor {
    struct text rest;
    bool has_overrun;
};

static const void *take(struct cursor *cursor, uint64_t count, size_t size)
{
    const char *start = cursor->rest.start;
    if (count > cursor->rest.length / size) {
        cursor->has_overrun = true;
        return NULL;
    }
    cursor->rest = (struct text){start + count * size, cursor->rest.length - count * size};
    return start;
}

static uint64_t take_64(struct cursor *cursor)
{
    const uint64_t *value = take(cursor, 1, sizeof *value);
    return value ? *value : 0;
}

static uint32_t take_32(struct cursor *cursor)
{
    const uint32_t *value = take(cursor, 1, sizeof *value);
    return value ? *value : 0;
}

static const char *take_string(struct cursor *cursor)
{
    return take(cursor, strnlen(cursor->rest.start, cursor->rest.length) + 1, 1);
}

static void take_ids(struct cursor *cursor, struct ring_record *out)
{
    out->pid = (pid_t)take_32(cursor);
    out->thread = (pid_t)take_32(cursor);
}

static void decode_sample(struct cursor *cursor, struct ring_record *out)
{
    out->kind = RING_SAMPLE;
    take_ids(cursor, out);
    take_64(cursor); /* the time */
    out->event_id = take_64(cursor);
    out->kernel_count = take_64(cursor);
    out->kernel_addresses = take(cursor, out->kernel_count, sizeof(uint64_t));
    out->user.abi = take_64(cursor);
    const uint64_t *values = out->user.abi ? take(cursor, REGISTER_COUNT, sizeof *values) : NULL;
    for (int i = 0; values && i < REGISTER_COUNT; i++)
        out->user.registers.values[i] = values[SAMPLE_POSITION(i)];
    uint64_t room = take_64(cursor);
    if (room) {
        const char *bytes = take(cursor, room / sizeof(uint64_t), sizeof(uint64_t));
        cursor->has_overrun |= room % sizeof(uint64_t) != 0;
        uint64_t filled = take_64(cursor);
        out->user.stack = (struct text){bytes, filled < room ? filled : room};
    }
}

static void decode_map(struct cursor *cursor, struct ring_record *out)
{
    out->kind = RING_MAP;
    take_ids(cursor, out);
    out->mapping.time_ns = out->time_ns;
    out->mapping.start = take_64(cursor);
    out->mapping.end = out->mapping.start + take_64(cursor);
    out->mapping.file_offset = take_64(cursor);
    out->file.major = take_32(cursor);
    out->file.minor = take_32(cursor);
    out->file.inode = take_64(cursor);
    out->file.generation = take_64(cursor);
    take_64(cursor); /* protection and flags */
    out->file.path = take_string(cursor);
}

size_t ring_record_time_offset(const struct perf_event_header *header)
{
    return offsetof(struct sample_id, time_ns) + (header->type == PERF_RECORD_SAMPLE
                                                      ? sizeof *header
                                                      : header->size - sizeof(struct sample_id));
}

bool ring_record_decode(const struct perf_event_header *header, struct ring_record *out)
{
    if (header->size < sizeof *header + sizeof(struct sample_id))
        return false;
    *out = (struct ring_record){0};
    memcpy(&out->time_ns, (const char *)header + ring_record_time_offset(header),
           sizeof out->time_ns);
    struct cursor cursor = {.rest = {(const char *)(header + 1), header->size - sizeof *header}};
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        decode_sample(&cursor, out);
        break;
    case PERF_RECORD_MMAP2:
        decode_map(&cursor, out);
        break;
    case PERF_RECORD_COMM:
        out->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? RING_EXEC : RING_RENAME;
        take_ids(&cursor, out);
        out->name = take_string(&cursor);
        break;
    case PERF_RECORD_FORK:
        out->kind = RING_FORK;
        out->pid = (pid_t)take_32(&cursor);
        out->parent = (pid_t)take_32(&cursor);
        break;
    case PERF_RECORD_LOST:
        out->kind = RING_LOST;
        out->event_id = take_64(&cursor);
        out->lost_count = take_64(&cursor);
        break;
    default:
        return false;
    }
    return !cursor.has_overrun;
}
