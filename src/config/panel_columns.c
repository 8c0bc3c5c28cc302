/* A store holds series, not columns. This finds the series behind the columns of a panel. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "config/panel.h"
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

static struct selection *select_metric(selection_list *list, enum metric_id id)
{
    return select_name(list, metric_catalogue[id].name, metric_catalogue[id].kind == METRIC_COUNTER,
                       1);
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

/* NULL if there is none. A store does not know which disk is a job's scratch disk. */
static const struct built_in_column *find_built_in(const char *name, bool is_group)
{
    for (const struct built_in_column *column = built_in_columns; column->name; column++)
        if (strcmp(column->name, name) == 0 && (column->source >= FROM_JOB_CORES) == is_group)
            return column->source == FROM_SCRATCH ? NULL : column;
    return NULL;
}

/* A column that both a job and a node have is the job's, as it is in a plot by default. */
static void select_built_in(struct measure *measure, const struct built_in_column *column,
                            const char *suffix)
{
    const struct metric *metric = &metric_catalogue[column->metric];
    struct selection *term =
        select_name(&measure->terms, column->member ? column->member : metric->name,
                    metric->kind == METRIC_COUNTER, column->weight);
    bool has_levels = column->source == FROM_JOB || column->source == FROM_LEVEL ||
                      column->source == FROM_JOB_CORES;
    if (has_levels)
        keep_job_levels(term);
    if ((measure->keeps_stacked = *column->label))
        add_filter(term, column->label[0], column->label[1]);
    const struct derived *figure = derived_from(column->metric);
    for (size_t i = 0; figure && i < figure->divisor_count; i++)
        keep_job_levels(select_metric(&measure->divisors, figure->divisors[i]));
    split_lines(measure, has_levels || strncmp(metric->name, "job_", strlen("job_")) == 0);
    if (column->source == FROM_NODE_MEAN || column->source == FROM_NODE_MOST)
        measure->across = column->source == FROM_NODE_MEAN ? ACROSS_MEAN : ACROSS_MOST;
    if (column->source >= FROM_JOB_CORES)
        choose_devices(measure, 0, column->source == FROM_GPUS ? "gpu" : "cpu", suffix);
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
        struct selection *selection = select_metric(&measure->terms, METRIC_NAMED_COLUMN);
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

/* This and the next return the unit. */
static const char *select_column(struct measure *measure)
{
    const char *name = measure->column, *suffix = name + column_prefix_length(name);
    char *prefix = alloc_format("%.*s", (int)(suffix - name), name);
    const struct built_in_column *built_in = find_built_in(name, false);
    if (!built_in && *suffix)
        built_in = find_built_in(prefix, true);
    if (built_in) {
        select_built_in(measure, built_in, suffix);
    } else {
        select_custom(measure, name);
        select_python(measure, name, 0);
    }
    if (!built_in && *suffix) {
        size_t first_term = measure->terms.count;
        select_custom(measure, prefix);
        choose_devices(measure, first_term, "device", suffix);
    }
    free(prefix);
    return built_in ? built_in->unit : "";
}

/* The devices name the lines, as they do in a plot. */
static const char *select_group(struct panel *panel, struct measure *measure)
{
    const char *prefix = measure->column;
    const struct built_in_column *built_in = find_built_in(prefix, true);
    *measure->label = '\0';
    if (built_in) {
        select_built_in(measure, built_in, "");
        return built_in->unit;
    }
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
                          : panel->type == PANEL_MULTI ? select_group(panel, measure)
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
