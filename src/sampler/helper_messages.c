#include "sampler/helper_messages.h"

#include <string.h>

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

void helper_reply_encode(struct buffer *out, const struct helper_reply *reply, string_list parts,
                         const struct snapshot *snapshot, struct helper_sent *sent)
{
    struct buffer payload = {0};
    buffer_append(&payload, reply, sizeof *reply); /* both ends are the same program */
    wire_put_unsigned(&payload, parts.count);
    EACH (part, parts)
        wire_put_string(&payload, *part);

    bool has_changed = sent->meta_revision != snapshot->meta_revision;
    char *meta = has_changed ? json_dumps(snapshot->meta, JSON_COMPACT) : NULL;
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

struct helper_reply helper_reply_decode(struct text *payload, string_list *parts)
{
    struct wire_input in = {.rest = *payload};
    struct helper_reply reply = {0};
    const void *bytes = wire_get_bytes(&in, sizeof reply);
    if (!in.failed)
        memcpy(&reply, bytes, sizeof reply);
    for (uint64_t left = wire_get_unsigned(&in); left && !in.failed; left--)
        *ARRAY_ADD(*parts) = alloc_string(wire_get_string(&in));
    *payload = in.rest;
    return reply;
}

void helper_copy_update(struct text rest, struct snapshot *copy)
{
    struct wire_input in = {.rest = rest};
    const char *text = wire_get_string(&in);
    json_t *meta = *text ? json_loads(text, 0, NULL) : NULL;
    if (meta)
        json_object_update_new(snapshot_edit_meta(copy), meta);
    for (size_t length; (length = wire_get_unsigned(&in));) {
        const char *block = (const char *)wire_get_bytes(&in, length);
        if (in.failed || !series_decode((struct text){block, length}, copy))
            return;
    }
    snapshot_clear_values(copy);
    while (in.rest.length && !in.failed) {
        size_t id = wire_get_unsigned(&in);
        int64_t value = wire_get_signed(&in);
        if (id < copy->series.count)
            snapshot_set(copy, id, value);
    }
}
