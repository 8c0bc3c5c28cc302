#include "sampler/helper_messages.h"

#include "recording/series_codec.h"
#include "recording/wire.h"

#define SERIES_PER_BLOCK 1024

static void put_definitions(struct buffer *out, const struct snapshot *snapshot, size_t *sent)
{
    struct buffer block = {0};
    while (*sent < snapshot->series.count) {
        size_t count = snapshot->series.count - *sent;
        count = count < SERIES_PER_BLOCK ? count : SERIES_PER_BLOCK;
        buffer_resize(&block, 0);
        series_encode(&block, snapshot, *sent, count);
        wire_put_unsigned(out, block.length);
        buffer_append(out, block.bytes, block.length);
        *sent += count;
    }
    wire_put_unsigned(out, 0);
    buffer_free(&block);
}

void helper_reply_encode(struct buffer *out, const struct helper_reply *reply,
                         const struct snapshot *snapshot, struct helper_sent *sent)
{
    struct buffer payload = {0};
    wire_put_unsigned(&payload, reply->news);
    wire_put_unsigned(&payload, reply->collector);
    wire_put_unsigned(&payload, reply->thread);
    wire_put_unsigned(&payload, reply->serial);
    wire_put_signed(&payload, reply->began_ns);
    wire_put_signed(&payload, reply->ended_ns);
    wire_put_unsigned(&payload, reply->parts.count);
    for (size_t i = 0; i < reply->parts.count; i++)
        wire_put_string(&payload, reply->parts.items[i]);

    bool has_news = sent->meta_revision != snapshot->meta_revision;
    char *meta = has_news ? json_dumps(snapshot->meta, JSON_COMPACT) : NULL;
    wire_put_string(&payload, meta ? meta : "");
    free(meta);
    sent->meta_revision = snapshot->meta_revision;
    put_definitions(&payload, snapshot, &sent->series_count);
    for (size_t id = 0; id < snapshot->series.count; id++) {
        if (snapshot->series.items[id].present) {
            wire_put_unsigned(&payload, id);
            wire_put_signed(&payload, snapshot->series.items[id].value);
        }
    }
    wire_put_record(out, RECORD_SAMPLE, buffer_text(&payload));
    buffer_free(&payload);
}

void helper_reply_decode(struct text *payload, struct helper_reply *out)
{
    struct wire_input in = {.rest = *payload};
    *out = (struct helper_reply){.news = (enum helper_news)wire_get_unsigned(&in)};
    out->collector = wire_get_unsigned(&in);
    out->thread = wire_get_unsigned(&in);
    out->serial = wire_get_unsigned(&in);
    out->began_ns = wire_get_signed(&in);
    out->ended_ns = wire_get_signed(&in);
    for (uint64_t left = wire_get_unsigned(&in); left && !in.failed; left--)
        *ARRAY_ADD(out->parts) = alloc_string(wire_get_string(&in));
    *payload = in.rest;
}

void helper_mirror_update(struct text rest, struct snapshot *mirror)
{
    struct wire_input in = {.rest = rest};
    const char *text = wire_get_string(&in);
    json_t *meta = *text ? json_loads(text, 0, NULL) : NULL;
    if (meta)
        json_object_update_new(snapshot_edit_meta(mirror), meta);
    for (size_t length; (length = wire_get_unsigned(&in));) {
        const char *block = (const char *)wire_get_bytes(&in, length);
        if (in.failed || !series_decode((struct text){block, length}, mirror))
            return;
    }
    snapshot_clear_values(mirror);
    while (in.rest.length && !in.failed) {
        size_t id = wire_get_unsigned(&in);
        int64_t value = wire_get_signed(&in);
        if (id < mirror->series.count)
            snapshot_set(mirror, id, value);
    }
}
