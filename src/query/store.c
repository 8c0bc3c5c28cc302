#include "query/store.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/number.h"

#define DAY_S INT64_C(86400)
#define FEW_HOSTS 8
/* ClickHouse's DateTime ends soon after, and no sum of a time and a step may pass that. */
#define LAST_SECOND INT64_C(3900000000)

bool store_measures(struct store *store, const struct measure *measures, size_t count,
                    const struct scope *scope, struct store_lines *out, struct error *why)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (struct store_lines){0};
    if (store->methods->measures)
        return store->methods->measures(store, measures, count, scope, out, why);
    size_t done = 0;
    while (done < count && store->methods->measure(store, &measures[done], scope, &out[done], why))
        done++;
    for (size_t i = 0; done < count && i < done; i++)
        store_lines_free(&out[i]);
    return done == count;
}

static bool has_sound_range(const struct scope *scope)
{
    return scope->from_s >= 0 && scope->to_s <= LAST_SECOND && scope->from_s < scope->to_s;
}

void scope_fit_steps(struct scope *scope, int64_t most_steps, int64_t least_step_s)
{
    static const int64_t round_steps_s[] = {1,   2,   5,    10,   15,   30,    60,    120,
                                            300, 600, 1200, 1800, 3600, 10800, 21600, 43200};
    if (!has_sound_range(scope))
        return;
    bool is_narrow = scope->job || (scope->hosts.count && scope->hosts.count <= FEW_HOSTS);
    int64_t needed_s = (scope->to_s - scope->from_s - 1) / max64(most_steps, 1) + 1;
    needed_s = max64(needed_s, max64(least_step_s, is_narrow ? 1 : 60));
    int64_t step_s = (needed_s + DAY_S - 1) / DAY_S * DAY_S;
    for (size_t i = COUNT_OF(round_steps_s); i-- && round_steps_s[i] >= needed_s;)
        step_s = round_steps_s[i];
    scope->step_s = step_s;
    scope->from_s = scope_first_s(scope);
    scope->to_s = (scope->to_s + step_s - 1) / step_s * step_s;
}

bool scope_check(const struct scope *scope, struct error *why)
{
    if (!has_sound_range(scope))
        return error_set(why, "the range must end after it starts, and lie between 1970 and 2093");
    if (scope->to_s - scope->from_s > STORE_MAX_DAYS * DAY_S)
        return error_set(why, "the range is longer than %d days", STORE_MAX_DAYS);
    if (scope->step_s < 0 || scope->step_s > STORE_MAX_DAYS * DAY_S)
        return error_set(why, "the step must lie between 0 and %d days", STORE_MAX_DAYS);
    if (scope_steps(scope) > STORE_MAX_STEPS)
        return error_set(why,
                         "a step of %" PRId64 " s makes more than %d steps; choose a longer one",
                         scope->step_s, STORE_MAX_STEPS);
    return true;
}

int64_t scope_first_s(const struct scope *scope)
{
    return scope->step_s ? scope->from_s / scope->step_s * scope->step_s : scope->from_s;
}

size_t scope_steps(const struct scope *scope)
{
    return scope->step_s ? (size_t)((scope->to_s - 1 - scope_first_s(scope)) / scope->step_s + 1)
                         : 1;
}

bool scope_has_host(const struct scope *scope, const char *host)
{
    return !scope->hosts.count || string_list_has(&scope->hosts, host);
}

int64_t scope_slot_s(const struct scope *scope)
{
    return scope->step_s % 60 ? scope->step_s : 60;
}

json_t *store_nothing_left_out(struct store *store)
{
    (void)store;
    return json_array();
}

json_t *store_describe_host(const char *name, int64_t first_s, int64_t last_s, double cpus,
                            double memory_bytes, json_t *gpus, const json_t *reasons)
{
    json_t *host = json_pack("{s:o, s:I, s:I, s:o, s:o, s:o}", "host", json_printable(name),
                             "first", (json_int_t)first_s, "last", (json_int_t)last_s, "cpus",
                             json_measure(cpus), "memory_bytes", json_measure(memory_bytes), "gpus",
                             json_is_array(gpus) ? json_incref(gpus) : json_array());
    reasons_copy(host, reasons, REASONS_UNAVAILABLE);
    return host;
}

bool store_flame_count(struct flame *flame, uint32_t node, enum stack_kind kind, double seconds,
                       double period_s, struct error *why)
{
    double *finest_s = &flame->period_s[flame_source_of_stacks(kind)];
    *finest_s = *finest_s > 0 ? fmin(*finest_s, period_s) : period_s;
    flame_count(flame, 0, node, kind, seconds);
    return intern_count(&flame->nodes) <= STORE_MAX_CALLS ||
           error_set(why, "the flame graph has more than %d calls; choose less time or fewer hosts",
                     STORE_MAX_CALLS);
}

void store_flame_finish(struct flame *flame, const struct scope *scope)
{
    flame_add_span(flame, 0, (scope->to_s - scope->from_s) * 1000000);
    flame->is_profiled = flame->counts.count;
    if (flame->period_s[SOURCE_MIXED] == 0)
        flame->period_s[SOURCE_MIXED] =
            fmax(flame->period_s[SOURCE_NATIVE], flame->period_s[SOURCE_PYTHON]);
    EACH (count, flame->counts) {
        for (enum stack_kind kind = 0; kind < STACK_KINDS; kind++) {
            /* Rounded, so that whole numbers of samples come back whole. */
            double samples =
                rint(count->of[kind] / flame->period_s[flame_source_of_stacks(kind)] * 1e3) / 1e3;
            count->of[kind] = samples > 0 ? samples : 0;
            if (count->node == FLAME_ROOT)
                flame->spans.items[0].lost[flame_source_of_stacks(kind)] += count->of[kind];
        }
        flame->latest_counts.items[count->node] = 0;
    }
    ARRAY_KEEP(count, flame->counts, count->node != FLAME_ROOT);
}

struct store_line *store_lines_add(struct store_lines *lines, string_list keys, struct error *why)
{
    size_t most = (size_t)min64(STORE_MAX_LINES, STORE_MAX_VALUES / (int64_t)lines->steps);
    if (lines->lines.count >= most) {
        string_list_free(&keys);
        error_set(why, "there are more than %zu lines of %zu steps; choose fewer hosts or steps",
                  most, lines->steps);
        return NULL;
    }
    struct store_line *line = ARRAY_ADD(lines->lines);
    *line = (struct store_line){keys, alloc_zeroed(lines->steps, sizeof *line->values),
                                alloc_zeroed(lines->steps, sizeof *line->covered_s)};
    for (size_t step = 0; step < lines->steps; step++)
        line->values[step] = NAN;
    return line;
}

int store_line_compare(const struct store_line *one, const struct store_line *other, size_t keys)
{
    int order = 0;
    for (size_t i = 0; !order && i < keys; i++)
        order = strverscmp(one->keys.items[i], other->keys.items[i]);
    return order;
}

static int compare_lines(const void *a, const void *b)
{
    return store_line_compare(a, b, ((const struct store_line *)a)->keys.count);
}

void store_lines_sort(struct store_lines *lines)
{
    ARRAY_SORT(lines->lines, compare_lines);
}

line_pair_list store_lines_pair(const struct store_lines *first, const struct store_lines *second,
                                size_t keys)
{
    line_pair_list pairs = {0};
    for (size_t i = 0, j = 0; i < first->lines.count || j < second->lines.count;) {
        struct store_line *one = i < first->lines.count ? &first->lines.items[i] : NULL;
        struct store_line *other = j < second->lines.count ? &second->lines.items[j] : NULL;
        int order = !one ? 1 : !other ? -1 : store_line_compare(one, other, keys);
        *ARRAY_ADD(pairs) = (struct line_pair){order <= 0 ? one : other, order >= 0 ? other : NULL};
        i += order <= 0;
        j += order >= 0;
    }
    return pairs;
}

void store_lines_free(struct store_lines *lines)
{
    EACH (line, lines->lines) {
        string_list_free(&line->keys);
        free(line->values);
        free(line->covered_s);
    }
    free(lines->lines.items);
    *lines = (struct store_lines){0};
}
