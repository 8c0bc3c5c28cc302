#include "render/report_charts.h"

#include "base/number.h"
#include "config/built_in.h"
#include "query/levels.h"
#include "query/overlay.h"
#include "render/chart_json.h"

/* In all traces together. More would only be reduced again to fit the page. */
#define MOST_CELLS 500000

void report_charts_init(struct report_charts *charts, struct library *plots,
                        const struct snapshot *snapshot, size_t recordings)
{
    *charts = (struct report_charts){.plots = plots};
    int64_t columns = 1;
    for (const char *const *level = level_names; *level; level++) {
        if (level_is_recorded(snapshot, *level)) {
            struct tracer *tracer = ARRAY_ADD(charts->levels);
            tracer_init_for_panels(tracer, snapshot, *level, plots);
            chart_add_custom_panels(plots, &tracer->trace);
            columns += (int64_t)tracer->trace.columns.count;
        }
    }
    int64_t rows = min64(REPORT_MOST_ROWS, MOST_CELLS / columns / (int64_t)recordings);
    EACH (tracer, charts->levels)
        tracer->trace.max_rows = (size_t)max64(REPORT_FEWEST_ROWS, rows);
}

void report_charts_add(struct report_charts *charts, const struct snapshot *snapshot)
{
    EACH (tracer, charts->levels)
        tracer_add(tracer, snapshot);
}

size_t report_charts_rows(const struct report_charts *charts)
{
    size_t most = 0;
    EACH (tracer, charts->levels)
        most = tracer->trace.rows.count > most ? tracer->trace.rows.count : most;
    return most;
}

static json_t *describe_level(const char *name, const struct trace *trace,
                              const struct library *plots)
{
    panel_selection defaults = {0};
    library_select_defaults(plots, &defaults);
    json_t *level = chart_json_of_level(name, trace, plots, NULL, &defaults);
    free(defaults.items);
    return level;
}

json_t *report_charts_json(struct report_charts *charts, size_t rows)
{
    json_t *levels = json_array();
    EACH (tracer, charts->levels) {
        trace_reduce(&tracer->trace, rows);
        json_array_append_new(levels,
                              describe_level(tracer->view.level, &tracer->trace, charts->plots));
    }
    return levels;
}

static const struct trace *trace_of(const struct report_node *node)
{
    EACH (tracer, node->charts->levels)
        if (strcmp(tracer->view.level, node->level) == 0)
            return &tracer->trace;
    return &node->charts->levels.items->trace;
}

json_t *report_charts_json_of_nodes(const struct report_node *nodes, size_t count, size_t rows)
{
    static const char *const names[] = {"cpu_cores", "memory",   "gpu_util_avg",
                                        "io_read",   "io_write", NULL};
    struct overlay_node *parts = alloc_zeroed(count, sizeof *parts);
    for (size_t i = 0; i < count; i++)
        parts[i] = (struct overlay_node){nodes[i].name, trace_of(&nodes[i]), nodes[i].offset_s};
    struct trace trace = {0};
    struct library plots = {0};
    struct error why;
    overlay_build(&trace, parts, count, names, rows);
    library_merge_text(&plots, "nodes.yaml", built_in_nodes_yaml, &why);
    json_t *levels = json_pack("[o]", describe_level("job", &trace, &plots));
    library_free(&plots);
    trace_free(&trace);
    free(parts);
    return levels;
}

void report_charts_free(struct report_charts *charts)
{
    EACH (tracer, charts->levels)
        tracer_free(tracer);
    free(charts->levels.items);
}
