#include "cluster/line_builder.h"

#include "query/matching.h"

void line_builder_start(struct line_builder *builder, const struct measure *measure,
                        const struct scope *scope, struct store_lines *out)
{
    *out = (struct store_lines){.first_s = scope_first_s(scope), .steps = scope_steps(scope)};
    *builder = (struct line_builder){.measure = measure, .out = out};
}

/* SIZE_MAX if there are too many lines. */
static size_t line_of(struct line_builder *builder, string_list *keys, struct error *why)
{
    size_t position = matching_line(&builder->keys, keys);
    if (position < builder->out->lines.count)
        return position;
    const struct store_line *line = store_lines_add(builder->out, *keys, why);
    *keys = (string_list){0};
    if (!line)
        return SIZE_MAX;
    *ARRAY_ADD(builder->divisors) = alloc_zeroed(builder->out->steps, sizeof(double));
    return position;
}

bool line_builder_add(struct line_builder *builder, size_t position, string_list *keys,
                      const struct tally *steps, struct error *why)
{
    const struct measure *measure = builder->measure;
    double weight = measure_selection(measure, position)->weight;
    size_t place = SIZE_MAX;
    for (size_t step = 0; step < builder->out->steps; step++) {
        struct tally tally = steps[step];
        if (tally.duration_s == 0)
            continue;
        if (place == SIZE_MAX && (place = line_of(builder, keys, why)) == SIZE_MAX)
            return false;
        struct store_line *line = &builder->out->lines.items[place];
        double value = tally.total / tally.duration_s * weight;
        if (position >= measure->terms.count) {
            builder->divisors.items[place][step] += value;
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

void line_builder_finish(struct line_builder *builder)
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
