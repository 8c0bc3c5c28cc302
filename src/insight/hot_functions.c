#include "insight/hot_functions.h"

#include "insight/figures.h"

/* Of the CPU time. Less can be the chance of sampling. */
#define NOTABLE_SHARE 0.2
#define NOTABLE_SECONDS 0.1

struct usage_of_function {
    uint32_t function;
    double self, total;
};

static double samples_of(const struct flame *flame, enum stack_kind kind)
{
    double sum = 0;
    EACH (count, flame->counts)
        sum += count->of[kind];
    return sum;
}

enum flame_kind hot_functions_choose_kind(const struct flame *flame)
{
    double native_s = samples_of(flame, STACK_NATIVE) * flame->period_s[SOURCE_NATIVE];
    double python_s = samples_of(flame, STACK_PYTHON_RUNNING) * flame->period_s[SOURCE_PYTHON];
    /* The interpreter's time is among the native samples too. */
    if (python_s > native_s / 2)
        return FLAME_PYTHON_CPU;
    return native_s == 0 && samples_of(flame, STACK_PYTHON_WAITING) > 0 ? FLAME_PYTHON_WALL
                                                                        : FLAME_NATIVE;
}

/* By function. One that recurs in a stack counts once towards its total. */
static struct usage_of_function *add_up(const struct flame *flame, const double *self)
{
    uint32_t count = intern_count(&flame->functions);
    struct usage_of_function *usage = alloc_zeroed(count, sizeof *usage);
    uint32_t *counted_for = alloc_zeroed(count, sizeof *counted_for);
    for (uint32_t id = 0; id < count; id++)
        usage[id].function = id;
    for (uint32_t leaf = 1; leaf < intern_count(&flame->nodes); leaf++) {
        if (self[leaf] == 0)
            continue;
        usage[flame_node(flame, leaf)->function].self += self[leaf];
        for (uint32_t id = leaf; id != FLAME_ROOT; id = flame_node(flame, id)->parent) {
            uint32_t function = flame_node(flame, id)->function;
            usage[function].total += counted_for[function] != leaf ? self[leaf] : 0;
            counted_for[function] = leaf;
        }
    }
    free(counted_for);
    return usage;
}

static int by_own_time(const void *left, const void *right)
{
    const struct usage_of_function *a = left, *b = right;
    if (a->self != b->self)
        return a->self < b->self ? 1 : -1;
    if (a->total != b->total)
        return a->total < b->total ? 1 : -1;
    return a->function < b->function ? 1 : -1;
}

static json_t *string_or_null(const struct flame *flame, uint32_t id)
{
    return *flame_string(flame, id) ? json_string(flame_string(flame, id)) : json_null();
}

static double to_six_places(double value)
{
    return round(value * 1e6) / 1e6;
}

static json_t *describe_function(const struct flame *flame, const struct usage_of_function *usage,
                                 double period_s, double samples)
{
    const struct flame_function *function = flame_function(flame, usage->function);
    json_t *out = json_pack("{s:s, s:o, s:o}", "name", flame_string(flame, function->name), "file",
                            string_or_null(flame, function->file), "module",
                            string_or_null(flame, function->module));
    figure_put(out, "self_seconds", to_six_places(usage->self * period_s));
    figure_put(out, "total_seconds", to_six_places(usage->total * period_s));
    figure_put(out, "self_share", to_six_places(usage->self / samples));
    figure_put(out, "total_share", to_six_places(usage->total / samples));
    return out;
}

json_t *hot_functions_describe_kind(const struct flame *flame, enum flame_kind kind, size_t most)
{
    double *self = flame_self_samples(flame, kind), samples = 0, lost = 0, truncated = 0;
    double period_s = flame->period_s[flame_source_of(kind)];
    for (uint32_t id = 0; id < intern_count(&flame->nodes); id++)
        samples += self[id];
    double cpu_s = NAN;
    EACH (span, flame->spans) {
        lost += span->lost[flame_source_of(kind)];
        cpu_s = isnan(span->cpu_s) ? cpu_s : fmax(cpu_s, 0) + span->cpu_s;
    }
    struct usage_of_function *usage = add_up(flame, self);
    size_t count = intern_count(&flame->functions);
    qsort(usage, count, sizeof *usage, by_own_time);
    json_t *top = json_array(), *out = json_pack("{s:s}", "kind", flame_kind_names[kind]);
    for (size_t i = 0; i < count && usage[i].total > 0; i++) {
        const struct flame_function *function = flame_function(flame, usage[i].function);
        if (function->role == ROLE_FUNCTION && json_array_size(top) < most)
            json_array_append_new(top, describe_function(flame, &usage[i], period_s, samples));
        else if (function->role == ROLE_PLACEHOLDER &&
                 strcmp(flame_string(flame, function->name), FLAME_TRUNCATED) == 0)
            truncated = usage[i].total;
    }
    figure_put(out, "samples", round(samples));
    figure_put(out, "seconds", to_six_places(samples * period_s));
    bool is_comparable = kind != FLAME_PYTHON_WALL && !flame->is_node_wide;
    double unseen_s = cpu_s - samples * period_s;
    bool is_notable = is_comparable && unseen_s > fmax(NOTABLE_SHARE * cpu_s, NOTABLE_SECONDS);
    figure_put(out, "unseen_seconds", is_notable ? to_six_places(unseen_s) : NAN);
    figure_put(out, "sample_seconds", period_s > 0 ? period_s : NAN);
    figure_put(out, "lost_samples", round(lost));
    figure_put(out, "truncated_samples", round(truncated));
    json_object_set_new(out, "top_functions", top);
    free(usage);
    free(self);
    return out;
}

json_t *hot_functions_describe(const struct flame *flame, enum flame_kind chosen)
{
    if (!flame->is_profiled)
        return json_null();
    json_t *out = NULL, *kinds = json_object();
    for (enum flame_kind kind = 0; kind < FLAME_KINDS; kind++) {
        json_t *one = hot_functions_describe_kind(flame, kind, HOT_FUNCTIONS_SHOWN);
        if (kind == chosen)
            out = json_copy(one);
        if (kind == chosen || json_number_at(one, "samples") > 0)
            json_object_set(kinds, flame_kind_names[kind], one);
        json_decref(one);
    }
    json_object_set_new(out, "node_wide", json_boolean(flame->is_node_wide));
    json_object_set_new(out, "kinds", kinds);
    return out;
}
