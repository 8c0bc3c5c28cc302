/* Makes a measure's lines from the series of each host in turn. */
#include <math.h>
#include <string.h>

#include "cluster/folder/gather.h"
#include "query/matching.h"

struct drawing {
    const struct measure *measure;
    struct store_lines *out;
    struct intern keys;       /* gives a line's position */
    ARRAY(double *) divisors; /* by line and step */
};

/* It takes the series' keys over. SIZE_MAX if there are too many lines. */
static size_t line_of(struct drawing *drawing, struct gathered *series, struct error *why)
{
    size_t position = matching_line(&drawing->keys, &series->keys);
    if (position < drawing->out->lines.count)
        return position;
    const struct store_line *line = store_lines_add(drawing->out, series->keys, why);
    series->keys = (string_list){0};
    if (!line)
        return SIZE_MAX;
    *ARRAY_ADD(drawing->divisors) = alloc_zeroed(drawing->out->steps, sizeof(double));
    return position;
}

static bool add_series(struct drawing *drawing, struct gathered *series, struct error *why)
{
    const struct measure *measure = drawing->measure;
    double weight = measure_selection(measure, series->position)->weight;
    size_t position = SIZE_MAX;
    for (size_t step = 0; step < drawing->out->steps; step++) {
        struct tally tally = series->steps[step];
        if (tally.duration_s == 0)
            continue;
        if (position == SIZE_MAX && (position = line_of(drawing, series, why)) == SIZE_MAX)
            return false;
        struct store_line *line = &drawing->out->lines.items[position];
        double value = tally.total / tally.duration_s * weight;
        if (series->position >= measure->terms.count) {
            drawing->divisors.items[position][step] += value;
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

static void finish(struct drawing *drawing)
{
    struct store_lines *out = drawing->out, empty = {0};
    size_t kept = 0;
    for (size_t i = 0; i < drawing->divisors.count; i++) {
        struct store_line line = out->lines.items[i];
        if (finish_line(drawing->measure, &line, out->steps, drawing->divisors.items[i]))
            out->lines.items[kept++] = line;
        else
            *ARRAY_ADD(empty.lines) = line;
        free(drawing->divisors.items[i]);
    }
    out->lines.count = kept;
    store_lines_free(&empty);
    store_lines_sort(out);
    free(drawing->divisors.items);
    intern_free(&drawing->keys);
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
    struct drawing drawing = {.measure = measure, .out = out};
    bool sound = true;
    for (size_t first = 0, end; sound && first < files.count; first = end) {
        end = file_selection_end_of_host(&files, first);
        gathered_list list = {0};
        sound = gather_host(folder, measure, scope, files.items + first, end - first, &list, why);
        EACH (series, list)
            sound = sound && add_series(&drawing, series, why);
        gathered_list_free(&list);
    }
    finish(&drawing);
    file_selection_free(&files);
    if (!sound)
        store_lines_free(out);
    return sound;
}
