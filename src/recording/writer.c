#include "recording/writer.h"

#include "base/async_file.h"
#include "base/clock.h"
#include "recording/sample_codec.h"
#include "recording/series_codec.h"

#define SERIES_PER_RECORD 1024
#define OPEN_WAIT_NS (2 * NS_PER_SECOND)

/* How much of the metadata, the definitions and the marks has been written. */
struct described {
    unsigned meta_revision;
    size_t series_count, mark_count;
};

struct writer {
    struct async_file *file;
    const struct claim *claim; /* the file owns it; NULL after writer_open_later */
    struct buffer records, payload;
    struct sample_state state;
    struct described once, twice;
    bool chained; /* the sample before this one is in the file */
    size_t size;
};

static struct writer *start(struct async_file *file, const struct claim *claim)
{
    if (!file)
        return NULL;
    struct writer *writer = alloc_zeroed(1, sizeof *writer);
    writer->file = file;
    writer->claim = claim;
    claim_put_start(&writer->records, claim ? &claim->owner : &(struct recording_owner){0});
    writer->size = writer->records.length;
    async_file_append(writer->file, buffer_text(&writer->records));
    buffer_resize(&writer->records, 0);
    return writer;
}

struct writer *writer_open(const char *path, enum writer_mode mode, struct error *why)
{
    return writer_open_as(path, &(struct claim){.replaces = mode == WRITER_REPLACE}, why);
}

struct writer *writer_open_later(struct async_thread *thread, const char *path)
{
    return start(async_file_open_on(thread, path), NULL);
}

struct writer *writer_open_as(const char *path, const struct claim *claim, struct error *why)
{
    struct claim *copy = alloc_zeroed(1, sizeof *copy);
    *copy = *claim;
    struct async_file_opener opener = {claim_open, claim_settle, copy};
    return start(async_file_open_with(path, opener, clock_now_ns() + OPEN_WAIT_NS, why), copy);
}

const char *writer_await_path(struct writer *writer, int64_t deadline_ns,
                              const struct claim **claim)
{
    *claim = writer->claim;
    return async_file_await_path(writer->file, deadline_ns);
}

static void put_payload(struct writer *writer, enum record_type type)
{
    wire_put_record(&writer->records, type, buffer_text(&writer->payload));
    buffer_resize(&writer->payload, 0);
}

static char *dump(const json_t *object)
{
    char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(15));
    return text ? text : alloc_string("{}");
}

void writer_add_json(struct writer *writer, enum record_type type, const json_t *object)
{
    char *text = dump(object);
    wire_put_record(&writer->records, type, text_of(text));
    free(text);
}

static void put_meta_copy(struct writer *writer, const json_t *meta)
{
    char *text = dump(meta);
    wire_put_packed(&writer->payload, text_of(text));
    put_payload(writer, RECORD_META_COPY);
    free(text);
}

static void describe(struct writer *writer, struct described *done, const struct snapshot *snapshot)
{
    /* Only repeats are compressed, since the first release reads only the plain form. */
    bool is_repeat = writer->once.meta_revision == snapshot->meta_revision;
    if (!is_repeat)
        writer_add_json(writer, RECORD_META, snapshot->meta);
    else if (done->meta_revision != snapshot->meta_revision)
        put_meta_copy(writer, snapshot->meta);
    done->meta_revision = snapshot->meta_revision;
    while (done->series_count < snapshot->series.count) {
        size_t count = snapshot->series.count - done->series_count;
        if (count > SERIES_PER_RECORD)
            count = SERIES_PER_RECORD;
        series_encode(&writer->payload, snapshot, done->series_count, count);
        put_payload(writer, RECORD_SERIES);
        done->series_count += count;
    }
    for (; done->mark_count < snapshot->marks.count; done->mark_count++) {
        const struct mark *mark = &snapshot->marks.items[done->mark_count];
        wire_put_unsigned(&writer->payload, (uint64_t)mark->time_us);
        wire_put_string(&writer->payload, mark->name);
        put_payload(writer, RECORD_MARK);
    }
}

static void put_key_frame(struct writer *writer, const struct snapshot *snapshot)
{
    sample_encode_key(&writer->payload, &writer->state, snapshot);
    put_payload(writer, RECORD_KEY_FRAME);
}

static void queue_records(struct writer *writer)
{
    writer->chained = async_file_append(writer->file, buffer_text(&writer->records));
    if (writer->chained)
        writer->size += writer->records.length;
    else
        writer->once = (struct described){0};
    buffer_resize(&writer->records, 0);
}

void writer_add(struct writer *writer, const struct snapshot *snapshot)
{
    describe(writer, &writer->once, snapshot);
    if (writer->chained) {
        sample_encode(&writer->payload, &writer->state, snapshot);
        put_payload(writer, RECORD_SAMPLE);
    }
    uint64_t index = snapshot->index;
    bool periodic = index && index % WRITER_KEY_FRAME_SAMPLES == 0;
    if (!writer->chained || periodic)
        put_key_frame(writer, snapshot);
    if (periodic) {
        /* Values mean nothing without their names, so no one spot holds the only copy. */
        if ((index & (index - 1)) == 0)
            writer->twice = (struct described){0};
        describe(writer, &writer->twice, snapshot);
    }
    queue_records(writer);
    /* The first sample comes with all the descriptions, and needs far more room than the next. */
    if (!index || periodic) {
        buffer_free(&writer->records);
        buffer_free(&writer->payload);
    }
}

bool writer_add_record(struct writer *writer, struct text record)
{
    bool fits = async_file_append(writer->file, record);
    writer->size += fits ? record.length : 0;
    return fits;
}

void writer_flush(struct writer *writer)
{
    async_file_flush(writer->file);
}

void writer_wait_for_room(struct writer *writer)
{
    if (writer->records.length)
        writer_add_record(writer, buffer_text(&writer->records));
    buffer_resize(&writer->records, 0);
    async_file_wait_for_room(writer->file);
}

size_t writer_size(const struct writer *writer)
{
    return writer->size;
}

bool writer_is_failing(struct writer *writer, struct error *why)
{
    return async_file_is_failing(writer->file, why);
}

struct async_file *writer_end(struct writer *writer, const struct snapshot *snapshot,
                              const json_t *end)
{
    put_key_frame(writer, snapshot);
    describe(writer, &(struct described){0}, snapshot);
    json_t *counted = json_deep_copy(end);
    json_object_set_new(counted, "samples", json_integer((json_int_t)snapshot->index + 1));
    writer_add_json(writer, RECORD_END, counted);
    json_decref(counted);
    struct async_file *file = writer->file;
    async_file_append_last(file, buffer_text(&writer->records));
    buffer_free(&writer->records);
    buffer_free(&writer->payload);
    sample_state_free(&writer->state);
    free(writer);
    return file;
}

bool writer_close(struct writer *writer, const struct snapshot *snapshot, const json_t *end,
                  int64_t deadline_ns, struct error *why)
{
    return async_file_close(writer_end(writer, snapshot, end), deadline_ns, NULL, why);
}
