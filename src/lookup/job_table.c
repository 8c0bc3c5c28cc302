#include "lookup/job_table.h"

#include <string.h>

#include "base/array.h"
#include "base/humanize.h"
#include "render/columns_text.h"

#define GAP 2
#define MOST_COLUMNS 10
#define ABSENT "-"
#define CUT_MARK '+'

struct table_column {
    const char *title;
    bool is_number;
    size_t least_width; /* to which it may be cut; 0 if it may not */
    int drop_order;     /* in which columns are left out for lack of room, from 1; 0 for never */
    bool is_hidden, has_value;
    size_t width;
};

/* The cells of one line. Each is its text, or else its phrase. */
struct line {
    const char *texts[MOST_COLUMNS];
    struct phrase phrases[MOST_COLUMNS];
    size_t count;
};

static void add_text(struct line *line, const char *text)
{
    line->texts[line->count++] = *text ? text : ABSENT;
}

static void add_number(struct line *line, const char *before, double value, int decimals,
                       const char *unit)
{
    if (!isfinite(value))
        add_text(line, "");
    else
        snprintf(line->phrases[line->count++].text, sizeof(struct phrase), "%s%.*f%s", before,
                 decimals, fmin(value, 1e15), unit);
}

static void add_hours(struct line *line, const char *before, double hours)
{
    add_number(line, before, hours, hours >= 99.95 ? 0 : hours >= 9.995 ? 1 : 2, "h");
}

static void add_elapsed(struct line *line, const char *before, double seconds)
{
    long whole = lround(fmin(fmax(seconds, 0), 1e9));
    snprintf(line->phrases[line->count++].text, sizeof(struct phrase), "%s%ld:%02ld:%02ld", before,
             whole / 3600, whole / 60 % 60, whole % 60);
}

static void add_use(struct line *line, double cpu, double memory, double gpu, double waste,
                    bool waste_is_upper_bound)
{
    add_number(line, waste_is_upper_bound ? ">" : "", 100 * cpu, 0, "%");
    add_number(line, "", 100 * memory, 0, "%");
    add_number(line, "", 100 * gpu, 0, "%");
    /* "<0.00h" would be false. */
    add_hours(line, waste_is_upper_bound ? "<" : "",
              waste_is_upper_bound && waste < 0.01 ? 0.01 : waste);
}

/* A command's exit code is not the job's state, so it is not spelt as one. */
static void add_state(struct line *line, const struct job_row *row)
{
    if (*row->scheduler_state || job_row_is_running(row) || isnan(row->exit_code))
        add_text(line, *row->scheduler_state ? row->scheduler_state : row->state);
    else
        add_number(line, "exit ", row->exit_code, 0, "");
}

static void describe_row(struct line *line, const void *item)
{
    const struct job_row *row = item;
    add_text(line, *row->label ? row->label : row->job);
    add_text(line, row->user);
    add_text(line, row->name);
    add_state(line, row);
    add_elapsed(line, row->stops_early && !job_row_is_running(row) ? ">" : "", row->wall_seconds);
    if (row->lacks_nodes)
        add_use(line, NAN, NAN, NAN, NAN, false);
    else
        add_use(line, row->core_efficiency, row->memory_efficiency, row->gpu_utilization,
                row->waste, row->waste_is_upper_bound);
    add_text(line, row->lacks_nodes && !*row->finding ? "(lacks nodes)" : row->finding);
}

static void describe_group(struct line *line, const void *item)
{
    const struct job_group *group = item;
    add_text(line, group->key);
    add_number(line, "", (double)group->jobs, 0, "");
    add_elapsed(line, "", group->wall_seconds);
    add_hours(line, "", group->cpu_seconds / 3600);
    add_hours(line, "", group->gpu_seconds / 3600);
    add_use(line, group->core_efficiency, group->memory_efficiency, group->gpu_utilization,
            group->waste, group->waste_is_upper_bound);
    add_text(line, group->finding);
}

static const char *cell_of(const struct line *line, size_t column)
{
    return line->texts[column] ? line->texts[column] : line->phrases[column].text;
}

static size_t total_width(const struct table_column *columns, bool is_cut)
{
    size_t total = 0;
    for (const struct table_column *one = columns; one < columns + MOST_COLUMNS; one++)
        if (!one->is_hidden)
            total += (one > columns ? GAP : 0) +
                     (is_cut && one->least_width && one->least_width < one->width ? one->least_width
                                                                                  : one->width);
    return total;
}

/* Columns without any value go first. */
static void drop_columns(struct table_column *columns, size_t width)
{
    for (int order = 0; order <= MOST_COLUMNS; order++)
        for (struct table_column *one = columns + 1; one < columns + MOST_COLUMNS; one++)
            if ((order ? one->drop_order == order : !one->has_value) &&
                total_width(columns, true) > width)
                one->is_hidden = true;
}

/* Takes from whichever column has the most to spare. */
static void fit_columns(struct table_column *columns, size_t width)
{
    drop_columns(columns, width);
    size_t total = total_width(columns, false);
    for (; total > width; total--) {
        struct table_column *widest = NULL;
        for (struct table_column *one = columns; one < columns + MOST_COLUMNS; one++)
            if (one->least_width && one->width > one->least_width && !one->is_hidden &&
                (!widest || one->width - one->least_width > widest->width - widest->least_width))
                widest = one;
        if (!widest)
            break;
        widest->width--;
    }
}

static void write_line(struct buffer *out, const struct line *line,
                       const struct table_column *columns)
{
    for (size_t i = 0; i < MOST_COLUMNS; i++) {
        const char *cell = cell_of(line, i);
        size_t own = text_width(cell), width = columns[i].width;
        if (columns[i].is_hidden)
            continue;
        size_t indent = (i ? GAP : 0) + (columns[i].is_number ? width - own : 0);
        buffer_printf(out, "%*s", (int)indent, "");
        if (own > width) {
            text_write_fitted(out, cell, width - 1);
            buffer_append_byte(out, CUT_MARK);
        } else {
            text_write_fitted(out, cell, columns[i].is_number ? own : width);
        }
    }
    while (out->bytes[out->length - 1] == ' ')
        buffer_resize(out, out->length - 1);
    buffer_append_byte(out, '\n');
}

struct table_items {
    const void *first;
    size_t count, size;
    void (*describe)(struct line *, const void *item);
};

static struct line line_at(struct table_items items, size_t index)
{
    struct line line = {0};
    items.describe(&line, (const char *)items.first + index * items.size);
    return line;
}

static void write_table(struct buffer *out, struct table_column *columns, struct table_items items,
                        size_t width)
{
    struct line heading = {0};
    for (size_t i = 0; i < MOST_COLUMNS; i++) {
        add_text(&heading, columns[i].title);
        columns[i].width = strlen(columns[i].title);
    }
    for (size_t index = 0; index < items.count; index++) {
        struct line line = line_at(items, index);
        for (size_t i = 0; i < MOST_COLUMNS; i++) {
            const char *cell = cell_of(&line, i);
            columns[i].has_value |= strcmp(cell, ABSENT) != 0;
            if (text_width(cell) > columns[i].width)
                columns[i].width = text_width(cell);
        }
    }
    fit_columns(columns, width);
    write_line(out, &heading, columns);
    for (size_t index = 0; index < items.count; index++) {
        struct line line = line_at(items, index);
        write_line(out, &line, columns);
    }
}

// clang-format off
#define NUMBERS(TITLE, DROP_ORDER) {.title = (TITLE), .is_number = true, .drop_order = (DROP_ORDER)}
#define USE_COLUMNS \
    NUMBERS("CPU", 9), NUMBERS("MEM", 8), NUMBERS("GPU", 7), NUMBERS("WASTE", 5), \
    {.title = "FINDING", .least_width = 10, .drop_order = 3}
// clang-format on

void job_table_write_rows(struct buffer *out, job_row_list rows, size_t width)
{
    bool has_one_user = !ARRAY_FIND(row, rows, strcmp(row->user, rows.items[0].user) != 0);
    struct table_column columns[MOST_COLUMNS] = {
        {.title = "JOB"},
        {.title = "USER", .least_width = 6, .drop_order = 4, .is_hidden = has_one_user},
        {.title = "NAME", .least_width = 4, .drop_order = 1},
        {.title = "STATE", .least_width = 9},
        NUMBERS("ELAPSED", 6),
        USE_COLUMNS};
    write_table(out, columns,
                (struct table_items){rows.items, rows.count, sizeof *rows.items, describe_row},
                width);
}

void job_table_write_groups(struct buffer *out, job_group_list groups, enum job_grouping grouping,
                            size_t width)
{
    static const char *const titles[] = {
        [GROUP_BY_USER] = "USER", [GROUP_BY_ACCOUNT] = "ACCOUNT", [GROUP_BY_NAME] = "NAME"};
    struct table_column columns[MOST_COLUMNS] = {{.title = titles[grouping], .least_width = 8},
                                                 NUMBERS("JOBS", 0),
                                                 NUMBERS("ELAPSED", 1),
                                                 NUMBERS("CPU_TIME", 4),
                                                 NUMBERS("GPU_TIME", 2),
                                                 USE_COLUMNS};
    write_table(
        out, columns,
        (struct table_items){groups.items, groups.count, sizeof *groups.items, describe_group},
        width);
}
