#include "cluster/scrape/target_series.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "collect/gpu/gpu.h"

#define REMOTE_PREFIX "remote_"
/* A timestamp that leaps further than this comes from a clock that was set. */
#define MOST_STEP_S 86400.0

struct binding {
    size_t series;
    uint32_t claim; /* INTERN_NONE if it needs none */
    bool has_own_clock;
    /* Of the value that was recorded last. `time_s` is on the target's clock. */
    double value, time_s, exporter_time_s, read_s;
};

struct target_series {
    struct target_series_setting setting;
    struct intern keys;
    ARRAY(struct binding) bindings; /* by key */
    ARRAY(uint32_t) bound;          /* the binding for each of the result's values */
    size_t defined, clock;
};

struct target_series *target_series_new(struct target_series_setting setting)
{
    struct target_series *target = alloc_zeroed(1, sizeof *target);
    target->setting = setting;
    target->clock = SIZE_MAX;
    return target;
}

static double read_s(const struct target_series *target, const struct scrape_result *result)
{
    return (double)(result->read_ns - target->setting.origin_ns) / 1e9;
}

static size_t define_clock(struct target_series *target, struct snapshot *out)
{
    char number[24];
    snprintf(number, sizeof number, "%zu", target->defined++);
    return snapshot_define(
        out, METRIC_READING_TIME,
        LABELS("collector", "scrape", "lane", number, "instance", target->setting.instance));
}

static void define(struct target_series *target, struct binding *binding,
                   const struct metric *metric, const char *const *labels, bool is_stacked,
                   struct snapshot *out)
{
    bool counts = metric->kind == METRIC_COUNTER;
    if (counts && !binding->has_own_clock && target->clock == SIZE_MAX)
        target->clock = define_clock(target, out);
    size_t clock = !counts ? 0 : binding->has_own_clock ? define_clock(target, out) : target->clock;
    binding->series = out->series.count;
    struct series *series = snapshot_define_at(out, binding->series, metric, labels);
    series->stacked = is_stacked;
    series->has_clock = counts;
    series->clock = clock;
    target->defined++;
}

static bool fits_steps(const struct scraped_value *value)
{
    return value->number == floor(value->number) && fabs(value->number) <= 0x1p53 &&
           (value->number >= 0 || value->kind == METRIC_GAUGE);
}

/* Whole numbers take a byte or two a change, and real ones up to ten. A wrong guess only costs a
 * second series. */
static bool may_stay_whole(const char *name, const struct scraped_value *value)
{
    static const char *const hints[] = {"seconds", "_sum", "ratio", "percent", "watts", "joules"};
    bool tells_count = strstr(name, "_count") || strstr(name, "_bucket") || value->unit != 1;
    for (size_t i = 0; i < COUNT_OF(hints) && !tells_count; i++)
        if (strstr(name, hints[i]))
            return false;
    return fits_steps(value);
}

static void describe_gpu(const char *const *labels, struct snapshot *out)
{
    const char *index = scraped_label(labels, "gpu"), *uuid = scraped_label(labels, "uuid");
    const char *name = scraped_label(labels, "name"), *vendor = scraped_label(labels, "vendor");
    const char *mig = scraped_label(labels, "mig");
    const json_t *gpus = json_object_get(out->meta, "gpus"), *known;
    size_t place;
    if (!index || !uuid || !name || !vendor || json_array_size(gpus) >= GPU_MAX_DEVICES)
        return;
    json_array_foreach (gpus, place, known)
        if (json_string_at(known, "uuid") && strcmp(json_string_at(known, "uuid"), uuid) == 0)
            return;
    struct gpu gpu;
    gpu_init(&gpu, vendor, (unsigned)strtoul(index, NULL, 10));
    text_copy(text_of(uuid), gpu.uuid, sizeof gpu.uuid);
    text_copy(text_of(name), gpu.name, sizeof gpu.name);
    gpu.is_instance = mig && strcmp(mig, "1") == 0;
    gpu_describe(&gpu, out);
}

static bool has_room(const struct target_series *target)
{
    return target->defined < target->setting.max_series &&
           target->keys.bytes < SCRAPE_CHURN_FACTOR * SCRAPE_MAX_KEYS_BYTES;
}

/* Another machine's metrics get names of their own, so that no panel takes them for this one's. */
static uint32_t bind_new(struct target_series *target, const struct scrape_result *result,
                         uint32_t id, bool *is_full, struct snapshot *out)
{
    const struct scraped_value *value = &result->values.items[id];
    const char *labels[2 * SERIES_MAX_LABELS + 1], **end = labels;
    struct text key = scrape_result_key(result, id);
    const char *name = scrape_result_split_key(key, labels);
    bool needs_claim = value->is_of_node && !result->is_remote;
    if (needs_claim &&
        !claims_is_open(target->setting.claims, name, labels, target->setting.position))
        return INTERN_NONE;
    if ((*is_full |= !has_room(target)))
        return INTERN_NONE;
    struct binding *binding = ARRAY_ADD(target->bindings);
    *binding = (struct binding){
        .claim = needs_claim ? claims_add(target->setting.claims, name, labels) : INTERN_NONE,
        .has_own_clock = value->kind == METRIC_COUNTER && !isnan(value->time_s),
        .value = NAN};
    while (*end)
        end++;
    memcpy(end, LABELS("instance", target->setting.instance), 3 * sizeof *end);
    const struct metric *known = value->is_of_node ? metric_describe(name, value->kind) : NULL;
    char *own_name =
        alloc_format("%s%s", value->is_of_node && !needs_claim ? REMOTE_PREFIX : "", name);
    struct metric metric = {.name = own_name,
                            .kind = value->kind,
                            .unit = known ? known->unit : "",
                            .scale = may_stay_whole(name, value) ? value->unit : SERIES_REAL};
    define(target, binding, &metric, labels, value->is_stacked, out);
    if (out->series.items[binding->series].metric == METRIC_GPU_INFO)
        describe_gpu(labels, out);
    free(own_name);
    return intern_add(&target->keys, key.start, key.length);
}

bool target_series_bind(struct target_series *target, const struct scrape_result *result,
                        struct snapshot *out)
{
    bool is_full = false;
    target->bound.count = 0;
    for (uint32_t id = 0; id < result->values.count; id++) {
        struct text key = scrape_result_key(result, id);
        uint32_t place = intern_find(&target->keys, key.start, key.length);
        if (place == INTERN_NONE)
            place = bind_new(target, result, id, &is_full, out);
        *ARRAY_ADD(target->bound) = place;
    }
    if (result->failure)
        claims_release(target->setting.claims, target->setting.position);
    return !is_full;
}

static void set_clock(struct snapshot *out, size_t clock, double time_s)
{
    snapshot_set(out, clock, llround(time_s / metric_catalogue[METRIC_READING_TIME].scale));
}

static void put(const struct binding *binding, struct snapshot *out)
{
    const struct series *series = &out->series.items[binding->series];
    if (series->scale == SERIES_REAL)
        snapshot_set_real(out, binding->series, binding->value);
    else
        snapshot_set(out, binding->series, llround(binding->value / series->scale));
    if (binding->has_own_clock)
        set_clock(out, series->clock, binding->time_s);
}

/* A rate is over the exporter's timestamps where they move, and otherwise over our own times. */
static void advance(struct binding *binding, const struct scraped_value *value, double now_s)
{
    double step_s = value->time_s - binding->exporter_time_s, amount = value->number * value->unit;
    if (binding->has_own_clock && step_s == 0 && amount == binding->value)
        return;
    if (isnan(binding->value))
        binding->time_s = now_s;
    else if (binding->has_own_clock && step_s > 0 && step_s < MOST_STEP_S)
        binding->time_s += step_s;
    else
        binding->time_s += now_s - binding->read_s;
    binding->value = amount;
    binding->exporter_time_s = value->time_s;
    binding->read_s = now_s;
}

/* A series' scale is fixed, so a real one of the same name takes over. A counter starts from its
 * last value, so that no growth is lost. Returns whether it can take the new one in this sample. */
static bool widen(struct target_series *target, struct binding *binding, struct snapshot *out)
{
    if (!has_room(target))
        return false;
    struct series old = out->series.items[binding->series];
    struct metric metric = {
        .name = old.name, .kind = old.kind, .unit = old.unit, .scale = SERIES_REAL};
    binding->has_own_clock = old.kind == METRIC_COUNTER;
    define(target, binding, &metric, (const char *const *)old.labels, old.stacked, out);
    if (binding->has_own_clock && !isnan(binding->value))
        put(binding, out);
    return !binding->has_own_clock;
}

static void put_health(const struct target_series *target, const struct scrape_result *result,
                       struct snapshot *out)
{
    const char *const *labels = LABELS("instance", target->setting.instance);
    snapshot_put(out, METRIC_SCRAPE_UP, labels, !result->failure);
    snapshot_put(out, METRIC_SCRAPE_DURATION, labels, result->duration_ns / NS_PER_US);
    snapshot_put(out, METRIC_SCRAPE_SAMPLES, labels,
                 result->failure ? 0 : (int64_t)result->samples);
}

void target_series_record(struct target_series *target, const struct scrape_result *result,
                          struct snapshot *out)
{
    put_health(target, result, out);
    for (size_t id = 0; id < target->bound.count; id++) {
        if (target->bound.items[id] == INTERN_NONE)
            continue;
        struct binding *binding = &target->bindings.items[target->bound.items[id]];
        const struct scraped_value *value = &result->values.items[id];
        if (binding->claim != INTERN_NONE &&
            !claims_take(target->setting.claims, binding->claim, target->setting.position))
            continue;
        double scale = out->series.items[binding->series].scale;
        bool fits = scale == SERIES_REAL || (scale == value->unit && fits_steps(value));
        if (!fits && !widen(target, binding, out))
            continue;
        advance(binding, value, read_s(target, result));
        put(binding, out);
    }
    if (target->clock != SIZE_MAX && !result->failure)
        set_clock(out, target->clock, read_s(target, result));
}

void target_series_free(struct target_series *target)
{
    if (!target)
        return;
    intern_free(&target->keys);
    free(target->bindings.items);
    free(target->bound.items);
    free(target);
}
