#include "query/matching.h"

#include <string.h>

#include "query/levels.h"

bool matching_may_take(const struct measure *measure, const struct series *series)
{
    size_t length = series->name ? strlen(series->name) : 0;
    for (size_t i = 0; length && i < measure_selection_count(measure); i++)
        if (strncmp(measure_selection(measure, i)->metric, series->name, length) == 0)
            return true;
    return false;
}

/* The value lasts until `scratch` is used again. */
static const char *label_of(const struct origin *origin, const struct point_series *series,
                            const char *name, struct buffer *scratch)
{
    if (strcmp(name, "host") == 0)
        return origin->host;
    if (strcmp(name, "job_id") == 0)
        return series->is_neighbours ? "" : origin->job;
    const char *next = series->labels, *end = next + series->own_bytes;
    for (; next < end; next += strlen("\",")) {
        size_t length = strcspn(next, "=");
        bool is_wanted = text_equals((struct text){next, length}, name);
        buffer_resize(scratch, 0);
        for (next += length + strlen("=\""); *next != '"'; next++) {
            next += *next == '\\';
            if (is_wanted)
                buffer_append(scratch, next, 1);
        }
        if (is_wanted)
            return scratch->bytes;
    }
    return "";
}

bool matching_takes(const struct measure *measure, size_t position, const struct scope *scope,
                    const struct origin *origin, const struct point_series *series)
{
    const struct selection *selection = measure_selection(measure, position);
    if (strcmp(selection->metric, series->metric) != 0 || (scope->job && series->is_neighbours) ||
        (series->stacked && measure_leaves_out_stacked(measure, position)))
        return false;
    struct buffer scratch = {0};
    const char *gpu = scope->gpus.count ? label_of(origin, series, "gpu", &scratch) : "";
    bool takes = !*gpu || string_list_has(&scope->gpus, gpu);
    EACH (filter, selection->where)
        takes = takes && string_list_has(&filter->values, label_of(origin, series, filter->label,
                                                                   &scratch)) != filter->excludes;
    buffer_free(&scratch);
    return takes;
}

static bool is_jobs_own(const struct origin *origin, const struct point_series *series)
{
    struct buffer scratch = {0};
    const char *level = label_of(origin, series, "level", &scratch);
    bool is_own = strncmp(series->metric, "job_", strlen("job_")) == 0 ||
                  (*level && strcmp(level, LEVEL_SYSTEM) != 0);
    buffer_free(&scratch);
    return is_own;
}

void matching_identity(struct buffer *out, const struct measure *measure, size_t position,
                       const struct origin *origin, const struct point_series *series)
{
    buffer_resize(out, 0);
    buffer_append(out, &position, sizeof position);
    buffer_append(out, series->labels, series->own_bytes);
    if (*origin->job && !series->is_neighbours &&
        (string_list_has(&measure->by, "job_id") || is_jobs_own(origin, series))) {
        buffer_append_byte(out, 0);
        buffer_append(out, origin->job, strlen(origin->job));
    }
}

string_list matching_keys(const struct measure *measure, const struct origin *origin,
                          const struct point_series *series)
{
    string_list keys = {0};
    struct buffer scratch = {0};
    EACH (label, measure->by)
        *ARRAY_ADD(keys) = alloc_string(label_of(origin, series, *label, &scratch));
    buffer_free(&scratch);
    return keys;
}

size_t matching_line(struct intern *lines, const string_list *keys)
{
    struct buffer joined = {0};
    EACH (key, *keys)
        buffer_append(&joined, *key, strlen(*key) + 1);
    size_t position = intern_add(lines, buffer_text(&joined).start, joined.length);
    buffer_free(&joined);
    return position;
}

struct board_place matching_board(struct intern *boards, const struct measure *measure,
                                  size_t position, const struct origin *origin,
                                  const struct point_series *series)
{
    if (!measure_counts_boards(measure))
        return (struct board_place){0};
    struct buffer scratch = {0};
    string_list keys = matching_keys(measure, origin, series);
    *ARRAY_ADD(keys) = alloc_format("%zu %s", position, label_of(origin, series, "gpu", &scratch));
    struct text uuid = text_of(label_of(origin, series, "uuid", &scratch));
    struct board_place place = {matching_line(boards, &keys),
                                text_skip_prefix(&uuid, MEASURE_INSTANCE_PREFIX)};
    string_list_free(&keys);
    buffer_free(&scratch);
    return place;
}
