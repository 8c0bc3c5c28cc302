/* Makes a measure's lines from the series of each host in turn. */
#include <math.h>

#include "cluster/folder/host_series.h"
#include "query/matching.h"

struct line_builder {
    const struct measure *measure;
    struct store_lines *out;
    struct intern keys;       /* gives a line's position */
    ARRAY(double *) divisors; /* by line and step */
};

/* It takes the series' keys over. SIZE_MAX if there are too many lines. */
static size_t line_of(struct line_builder *builder, struct host_series *series, struct error *why)
{
    size_t position = matching_line(&builder->keys, &series->keys);
    if (position < builder->out->lines.count)
        return position;
    const struct store_line *line = store_lines_add(builder->out, series->keys, why);
    series->keys = (string_list){0};
    if (!line)
        return SIZE_MAX;
    *ARRAY_ADD(builder->divisors) = alloc_zeroed(builder->out->steps, sizeof(double));
    return position;
}

static bool add_series(struct line_builder *builder, struct host_series *series, struct error *why)
{
    const struct measure *measure = builder->measure;
    double weight = measure_selection(measure, series->position)->weight;
    size_t position = SIZE_MAX;
    for (size_t step = 0; step < builder->out->steps; step++) {
        struct tally tally = series->steps[step];
        if (tally.duration_s == 0)
            continue;
        if (position == SIZE_MAX && (position = line_of(builder, series, why)) == SIZE_MAX)
            return false;
        struct store_line *line = &builder->out->lines.items[position];
        double value = tally.total / tally.duration_s * weight;
        if (series->position >= measure->terms.count) {
            builder->divisors.items[position][step] += value;
            continue;
        }
        line->values[step] =
            across_add(measure->across, line->values[step],
                       value * (measure->across == ACROSS_MEAN ? tally.duration_s : 1));
        line->covered_s[step] += tally.duration_s;
    }
    return true;
}

/* False if the line has no value at all. */
static bool finish_line(const struct measure *measure, struct store_line *line, size_t steps,
                        const double *divisors)
{
    bool has_value = false;
    for (size_t step = 0; step < steps; step++) {
        double value = line->values[step];
        value /= measure->across == ACROSS_MEAN ? line->covered_s[step] : 1;
        value /= measure->divisors.count ? divisors[step] : 1;
        value = value * measure->scale + measure->offset;
        has_value |= isfinite(value);
        line->values[step] = isfinite(value) ? value : NAN;
        line->covered_s[step] = isfinite(value) ? line->covered_s[step] : 0;
    }
    return has_value;
}

static void finish(struct line_builder *builder)
{
    struct store_lines *out = builder->out, empty = {0};
    size_t kept = 0;
    for (size_t i = 0; i < builder->divisors.count; i++) {
        struct store_line line = out->lines.items[i];
        if (finish_line(builder->measure, &line, out->steps, builder->divisors.items[i]))
            out->lines.items[kept++] = line;
        else
            *ARRAY_ADD(empty.lines) = line;
        free(builder->divisors.items[i]);
    }
    out->lines.count = kept;
    store_lines_free(&empty);
    store_lines_sort(out);
    free(builder->divisors.items);
    intern_free(&builder->keys);
}

bool folder_measure(struct store *store, const struct measure *measure, const struct scope *scope,
                    struct store_lines *out, struct error *why)
{
    struct folder *folder = (struct folder *)store;
    file_selection files = {0};
    *out = (struct store_lines){0};
    if (!scope_check(scope, why) || !catalog_select(folder->catalog, scope, &files, why))
        return false;
    *out = (struct store_lines){.first_s = scope_first_s(scope), .steps = scope_steps(scope)};
    struct line_builder builder = {.measure = measure, .out = out};
    bool sound = true;
    for (file_selection host = {0}; sound && file_selection_next_host(&files, &host);) {
        host_series_list list = {0};
        sound = host_series_read(folder, measure, scope, host, &list, why);
        EACH (series, list) {
            sound = sound && add_series(&builder, series, why);
            string_list_free(&series->keys);
            free(series->steps);
        }
        free(list.items);
    }
    finish(&builder);
    file_selection_free(&files);
    if (!sound)
        store_lines_free(out);
    return sound;
}
