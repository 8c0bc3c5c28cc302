#include "config/panel_columns.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "metric/columns.h"
#include "metric/derived.h"

/* Of a group of columns from a collector in Python, which are stored one by one. */
#define MAX_PYTHON_DEVICES 64

static struct selection *select_name(selection_list *list, const char *name, bool is_counter,
                                     double weight)
{
    struct selection *selection = ARRAY_ADD(*list);
    *selection = (struct selection){.metric = alloc_format("%s%s", name, is_counter ? ":rate" : ""),
                                    .weight = weight};
    return selection;
}

static string_list *add_filter(struct selection *selection, const char *label, const char *value)
{
    struct label_filter *filter = ARRAY_ADD(selection->where);
    *filter = (struct label_filter){.label = alloc_string(label)};
    *ARRAY_ADD(filter->values) = alloc_string(value);
    return &filter->values;
}

static struct selection *select_metric(selection_list *list, enum metric_id id, double weight)
{
    return select_name(list, metric_catalogue[id].name, metric_catalogue[id].kind == METRIC_COUNTER,
                       weight);
}

/* Those that are left are the job's processes, and its cgroup, which holds them. */
static void keep_job_levels(struct selection *selection)
{
    string_list *others = add_filter(selection, "level", "user");
    *ARRAY_ADD(*others) = alloc_string("system");
    selection->where.items[selection->where.count - 1].excludes = true;
}

/* A job's line takes the most of its levels, and never their sum. */
static void split_lines(struct measure *measure, bool is_of_job)
{
    if (is_of_job)
        *ARRAY_ADD(measure->by) = alloc_string("job_id");
    *ARRAY_ADD(measure->by) = alloc_string("host");
    measure->across = is_of_job && !measure->divisors.count ? ACROSS_MOST : ACROSS_SUM;
}

/* `suffix` follows a group's prefix: a device's number, "avg", "min", "max", or "" for each. */
static void choose_devices(struct measure *measure, size_t first_term, const char *label,
                           const char *suffix)
{
    measure->across = strcmp(suffix, "avg") == 0   ? ACROSS_MEAN
                      : strcmp(suffix, "min") == 0 ? ACROSS_LEAST
                                                   : ACROSS_MOST;
    for (size_t i = first_term; isdigit((unsigned char)*suffix) && i < measure->terms.count; i++)
        add_filter(&measure->terms.items[i], label, suffix);
    if (!*suffix)
        *ARRAY_ADD(measure->by) = alloc_string(label);
}

static const struct plain_column *find_among(const struct plain_column *const *tables,
                                             const char *name)
{
    for (; *tables; tables++)
        for (const struct plain_column *column = *tables; column->name; column++)
            if (strcmp(column->name, name) == 0)
                return column;
    return NULL;
}

#define FIND(name, ...) find_among((const struct plain_column *const[]){__VA_ARGS__, NULL}, name)

/* Each select_* function returns the column's unit, or NULL if it does not know the column. */
static const char *select_devices(struct measure *measure, const char *prefix, const char *suffix)
{
    const struct plain_column *plain =
        FIND(prefix, job_core_columns, gpu_columns, gpu_detail_columns);
    if (!plain)
        return NULL;
    struct selection *selection = select_metric(&measure->terms, plain->metric, plain->weight);
    if (plain == job_core_columns)
        keep_job_levels(selection);
    split_lines(measure, strncmp(selection->metric, "job_", strlen("job_")) == 0);
    choose_devices(measure, 0, plain == job_core_columns ? "cpu" : "gpu", suffix);
    return plain->unit;
}

static const char *select_derived(struct measure *measure, const struct derived *figure)
{
    struct selection *term =
        select_metric(&measure->terms, figure->numerator, figure->column_weight);
    bool is_of_job = figure->numerator != METRIC_MEMORY_TRAFFIC;
    if (is_of_job)
        keep_job_levels(term);
    for (size_t i = 0; i < COUNT_OF(figure->divisors) && figure->divisors[i] != METRIC_COUNT; i++)
        keep_job_levels(select_metric(&measure->divisors, figure->divisors[i], 1));
    split_lines(measure, is_of_job);
    return figure->column_unit;
}

/* A column that both a job and a node have is the job's, as it is in a plot by default. */
static const char *select_built_in(struct measure *measure, const char *name)
{
    const struct plain_column *plain =
        FIND(name, job_cpu_columns, job_memory_columns, job_io_columns, job_extra_columns);
    if (plain) {
        keep_job_levels(select_metric(&measure->terms, plain->metric, plain->weight));
        split_lines(measure, true);
        return plain->unit;
    }
    plain = FIND(name, node_io_columns, node_detail_columns, loopback_columns, clock_columns,
                 temperature_columns);
    if (plain) {
        struct selection *term = select_metric(&measure->terms, plain->metric, plain->weight);
        split_lines(measure, false);
        if ((measure->keeps_stacked = plain == loopback_columns))
            add_filter(term, "device", "lo");
        measure->across = plain == clock_columns         ? ACROSS_MEAN
                          : plain == temperature_columns ? ACROSS_MOST
                                                         : ACROSS_SUM;
        return plain->unit;
    }
    for (const struct member_column *member = member_columns; member->name; member++) {
        if (strcmp(member->name, name) == 0) {
            select_name(&measure->terms, member->series, member->kind == METRIC_COUNTER,
                        member->weight);
            split_lines(measure, false);
            return member->unit;
        }
    }
    for (size_t i = 0; i < DERIVED_COUNT; i++)
        if (strcmp(derived_figures[i].column, name) == 0)
            return select_derived(measure, &derived_figures[i]);
    return NULL;
}

/* Only a recording knows whether a user's column is a gauge or a counter, so both are selected. */
static void select_custom(struct measure *measure, const char *column)
{
    for (int is_counter = 0; is_counter <= 1; is_counter++) {
        char *name = column_metric_name(column, is_counter);
        add_filter(select_name(&measure->terms, name, is_counter, 1), "column", column);
        free(name);
    }
}

/* A collector in Python gives a column for each level. A job's line is its own, and an agent's is
 * the node's. With `devices`, `column` is their prefix. */
static void select_python(struct measure *measure, const char *column, int devices)
{
    for (int is_of_node = 0; is_of_node <= 1; is_of_node++) {
        struct selection *selection = select_metric(&measure->terms, METRIC_NAMED_COLUMN, 1);
        string_list *names = add_filter(selection, "column", column);
        for (int device = 0; device < devices; device++)
            *ARRAY_ADD(*names) = alloc_format("%s%d", column, device);
        if (is_of_node)
            add_filter(selection, "job_id", "");
        else
            keep_job_levels(selection);
    }
    split_lines(measure, true);
}

static const char *select_column(struct measure *measure)
{
    const char *name = measure->column, *suffix = name + column_prefix_length(name);
    char *prefix = alloc_format("%.*s", (int)(suffix - name), name);
    const char *unit = select_built_in(measure, name);
    if (!unit && *suffix)
        unit = select_devices(measure, prefix, suffix);
    if (!unit) {
        select_custom(measure, name);
        select_python(measure, name, 0);
    }
    if (!unit && *suffix) {
        size_t first_term = measure->terms.count;
        select_custom(measure, prefix);
        choose_devices(measure, first_term, "device", suffix);
    }
    free(prefix);
    return unit ? unit : "";
}

/* The devices name the lines, as they do in a plot. */
static const char *select_group(struct panel *panel)
{
    struct measure *measure = panel->measures.items;
    const char *prefix = measure->column, *unit = select_devices(measure, prefix, "");
    *measure->label = '\0';
    if (unit)
        return unit;
    select_custom(measure, prefix);
    split_lines(measure, true);
    choose_devices(measure, 0, "device", "");

    struct measure python = {.label = alloc_string(""), .width = measure->width, .scale = 1};
    select_python(&python, prefix, MAX_PYTHON_DEVICES);
    *ARRAY_ADD(python.by) = alloc_string("column");
    *ARRAY_ADD(panel->measures) = python;
    return "";
}

void panel_columns_to_metrics(struct panel *panel)
{
    const char *unit = NULL;
    for (size_t i = 0, count = panel->measures.count; i < count; i++) {
        struct measure *measure = &panel->measures.items[i];
        const char *own = !measure->column             ? ""
                          : panel->type == PANEL_MULTI ? select_group(panel)
                                                       : select_column(measure);
        unit = column_common_unit(unit, own);
    }
    if (*panel->unit || !unit)
        return;
    /* Bytes are shown in whichever multiple suits them, but a ylim is in the columns' own unit. */
    if (strcmp(unit, "GiB") == 0 && isnan(panel->y_min) && isnan(panel->y_max)) {
        unit = "bytes";
        EACH (measure, panel->measures)
            measure->scale *= (double)GIB;
    }
    free(panel->unit);
    panel->unit = alloc_string(unit);
}
