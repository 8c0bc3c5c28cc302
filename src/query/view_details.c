/* The columns of hardware counters, and of the node's optional collectors. */
#include <string.h>

#include "metric/derived.h"
#include "query/view_build.h"

static const struct plain_column node_columns[] = {
    {"power_cpu", "W", METRIC_RAPL_PACKAGE, 1},
    {"power_dram", "W", METRIC_RAPL_DRAM, 1},
    {"load", "tasks", METRIC_NODE_LOAD1, 1},
    {"context_switches", "per second", METRIC_NODE_CONTEXT_SWITCHES, 1},
    {"pressure_cpu", "%", METRIC_PRESSURE_CPU_WAITING, 100},
    {"pressure_memory", "%", METRIC_PRESSURE_MEMORY_WAITING, 100},
    {"pressure_io", "%", METRIC_PRESSURE_IO_WAITING, 100},
    {"ib_recv", "bytes/s", METRIC_IB_RECEIVED_BYTES, 1},
    {"ib_sent", "bytes/s", METRIC_IB_TRANSMITTED_BYTES, 1},
    {"nfs_read", "bytes/s", METRIC_NFS_SERVER_READ_BYTES, 1},
    {"nfs_write", "bytes/s", METRIC_NFS_SERVER_WRITE_BYTES, 1},
    {"lustre_read", "bytes/s", METRIC_LUSTRE_READ_BYTES, 1},
    {"lustre_write", "bytes/s", METRIC_LUSTRE_WRITE_BYTES, 1},
    {"lustre_operations", "per second", METRIC_LUSTRE_OPERATIONS, 1},
    {0},
};

/* Members of families, which have no id in the catalogue. */
static const struct named_column {
    const char *name, *unit, *series;
    double weight;
} member_columns[] = {
    {"major_faults", "per second", "node_vmstat_pgmajfault", 1},
    {"swap_in", "pages/s", "node_vmstat_pswpin", 1},
    {"swap_out", "pages/s", "node_vmstat_pswpout", 1},
    {"numa_remote", "pages/s", "node_memory_numa_other_node_total", 1},
    {"tcp_retransmits", "per second", "node_netstat_Tcp_RetransSegs", 1},
    {"zfs_arc", "GiB", "node_zfs_arc_size", PER_GIB},
};

static void add_member(struct view *view, const struct snapshot *snapshot,
                       const struct named_column *column)
{
    struct formula *formula = NULL;
    for (size_t id = 0; id < snapshot->series.count; id++) {
        const struct series *series = &snapshot->series.items[id];
        if (!series->name || strcmp(series->name, column->series) != 0)
            continue;
        if (!formula)
            formula =
                view_add_column(view, column->name, "", column->unit,
                                series->kind == METRIC_COUNTER ? FORMULA_RATE : FORMULA_VALUE);
        *ARRAY_ADD(formula->terms) = (struct term){.source = id, .weight = column->weight};
    }
}

static void add_over_series(struct view *view, const struct snapshot *snapshot,
                            struct plain_column plain, enum formula_kind kind)
{
    struct formula *formula = view_add_column(view, plain.name, "", plain.unit, kind);
    formula->is_over_series = true;
    view_add_terms(formula, snapshot, plain.metric, NULL, plain.weight);
    view_drop_if_empty(view);
}

void view_define_node_details(struct view *view, const struct snapshot *snapshot)
{
    view_add_plain(view, snapshot, node_columns, NULL);
    for (size_t i = 0; i < COUNT_OF(member_columns); i++)
        add_member(view, snapshot, &member_columns[i]);
    add_over_series(view, snapshot,
                    (struct plain_column){"cpu_clock", "MHz", METRIC_CPU_FREQUENCY, 1e-6},
                    FORMULA_MEAN);
    add_over_series(view, snapshot,
                    (struct plain_column){"temperature", "°C", METRIC_SENSOR_TEMPERATURE, 1},
                    FORMULA_MOST);
}

void view_define_counters(struct view *view, const struct snapshot *snapshot)
{
    const char *const *labels = LABELS("level", view->level);
    for (const struct derived *figure = derived_figures; figure < derived_figures + DERIVED_COUNT;
         figure++) {
        bool is_ratio = figure->divisors[0] != METRIC_COUNT;
        struct formula *formula = view_add_column(view, figure->column, "", figure->column_unit,
                                                  is_ratio ? FORMULA_RATIO : FORMULA_RATE);
        view_add_terms(formula, snapshot, figure->numerator, labels, figure->column_weight);
        for (size_t i = 0; formula->terms.count && i < COUNT_OF(figure->divisors) &&
                           figure->divisors[i] != METRIC_COUNT;
             i++)
            EACH_SERIES (id, snapshot, figure->divisors[i], labels)
                *ARRAY_ADD(formula->terms) = (struct term){.source = id, .divides = true};
        view_drop_if_empty(view);
    }
}
