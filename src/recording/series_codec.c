#include "recording/series_codec.h"

#include <math.h>

#include "recording/wire.h"

#define FLAG_STACKED 1U
#define FLAG_HAS_CLOCK 2U

static void encode_one(struct buffer *out, const struct series *series)
{
    wire_put_string(out, series->name);
    wire_put_string(out, series->unit);
    buffer_append_byte(out, series->kind);
    buffer_append_byte(out, (series->stacked ? FLAG_STACKED : 0) |
                                (series->has_clock ? FLAG_HAS_CLOCK : 0));
    wire_put_real(out, series->scale);
    size_t count = 0;
    while (series->labels[count])
        count++;
    wire_put_unsigned(out, count / 2);
    for (size_t i = 0; i < count; i++)
        wire_put_string(out, series->labels[i]);
    if (series->has_clock)
        wire_put_unsigned(out, series->clock);
}

void series_encode(struct buffer *out, const struct snapshot *snapshot, size_t first, size_t count)
{
    struct buffer plain = {0};
    for (size_t id = first; id < first + count; id++)
        encode_one(&plain, &snapshot->series.items[id]);
    wire_put_unsigned(out, first);
    wire_put_packed(out, buffer_text(&plain));
    buffer_free(&plain);
}

static bool decode_one(struct wire_input *in, struct snapshot *snapshot, uint64_t id)
{
    struct metric metric = {.name = wire_get_string(in)};
    metric.unit = wire_get_string(in);
    metric.kind = wire_get_fixed(in, 1) == METRIC_COUNTER ? METRIC_COUNTER : METRIC_GAUGE;
    uint64_t flags = wire_get_fixed(in, 1);
    metric.scale = wire_get_real(in);
    uint64_t label_count = wire_get_unsigned(in);
    if (label_count > SERIES_MAX_LABELS || id >= SNAPSHOT_MAX_SERIES || !isfinite(metric.scale))
        return false;
    const char *labels[2 * SERIES_MAX_LABELS + 1] = {0};
    for (size_t i = 0; i < 2 * label_count; i++)
        labels[i] = wire_get_string(in);
    uint64_t clock = flags & FLAG_HAS_CLOCK ? wire_get_unsigned(in) : 0;
    if (in->failed || (flags & FLAG_HAS_CLOCK && clock >= id))
        return false;
    struct series *series = snapshot_define_at(snapshot, id, &metric, labels);
    series->stacked = flags & FLAG_STACKED;
    series->has_clock = flags & FLAG_HAS_CLOCK;
    series->clock = clock;
    return true;
}

bool series_decode(struct text payload, struct snapshot *snapshot)
{
    struct wire_input in = {.rest = payload};
    uint64_t id = wire_get_unsigned(&in);
    struct buffer plain = {0};
    bool sound = wire_unpack(&in, &plain);
    while (sound && in.rest.length)
        sound = decode_one(&in, snapshot, id++);
    buffer_free(&plain);
    return sound;
}
