#include "job/signals.h"

#include <math.h>

#include "base/number.h"
#include "scheduler/metadata.h"

#define MOST_ROWS 512
/* A wide job's nodes get fewer rows each, since they are all judged together. */
#define FEWEST_ROWS 128
#define ROWS_OF_ALL_NODES 32768

enum statistic {
    MEAN,
    LEAST,
    MOST,
};

static const struct signal_definition {
    enum metric_id metric;
    enum statistic statistic;
    const char *labels[4];
} definitions[] = {
#define X(name, metric, statistic, ...) {METRIC_##metric, statistic, {__VA_ARGS__}},
    JOB_SIGNALS(X) GPU_SIGNALS(X)
#undef X
};

const char *const signal_names[] = {
#define X(name, ...) #name,
    JOB_SIGNALS(X) GPU_SIGNALS(X)
#undef X
};

bool signal_is_of_level(size_t id)
{
    return definitions[id].labels[0] && !definitions[id].labels[1];
}

/* A series that is added into a column. */
struct signal_term {
    size_t series, column;
};

static void define_column(struct signal_scan *scan, const struct snapshot *snapshot, size_t column,
                          const struct signal_definition *signal, const char *owner)
{
    if (column == scan->latest.count) {
        bool is_rate = metric_catalogue[signal->metric].kind == METRIC_COUNTER;
        trace_add_column(&scan->trace, &(struct column){.spans_interval = is_rate});
        *ARRAY_ADD(scan->latest) = NAN;
    }
    const char *const *given = signal->labels;
    const char *const *labels = LABELS(given[0], given[1] ? given[1] : owner, given[2], given[3]);
    EACH_SERIES (id, snapshot, signal->metric, labels)
        if (given[0] || !snapshot->series.items[id].stacked)
            *ARRAY_ADD(scan->terms) = (struct signal_term){id, column};
}

static void define_columns(struct signal_scan *scan, const struct snapshot *snapshot)
{
    size_t column = 0, index;
    scan->terms.count = 0;
    scan->revision = snapshot->revision;
    for (size_t level = 0; level < scan->level_count; level++)
        for (size_t id = 0; id < JOB_SIGNAL_COUNT; id++)
            define_column(scan, snapshot, column++, &definitions[id],
                          level_name(snapshot, scan->first_level + (enum level_id)level));
    json_t *gpus = level_gpus(snapshot, level_name(snapshot, scan->first_level)), *gpu;
    json_array_foreach (gpus, index, gpu)
        for (size_t id = 0; id < GPU_SIGNAL_COUNT; id++)
            define_column(scan, snapshot, column++, &definitions[JOB_SIGNAL_COUNT + id],
                          json_string_at(gpu, "uuid"));
    scan->gpu_count = json_array_size(gpus);
    json_decref(gpus);
}

static void begin(struct signal_scan *scan, const struct snapshot *snapshot,
                  const struct steps *steps)
{
    struct scheduled_job job;
    scheduled_job_from_metadata(&job, snapshot->meta);
    scan->first_level = level_id_of_job(snapshot);
    scan->level_count = 1 + (scan->first_level == LEVEL_ID_PROCESS &&
                             level_is_recorded(snapshot, level_name(snapshot, LEVEL_ID_JOB)));
    scan->trace.max_rows = (size_t)max64(
        min64(ROWS_OF_ALL_NODES / max64(job.request.nodes, 1), MOST_ROWS), FEWEST_ROWS);
    /* A file that continues a long job needs no finer rows than the whole job would have. */
    double width_s = (double)snapshot->time_us / 1e6 / (double)scan->trace.max_rows;
    scan->trace.row_width_s = width_s > steps->interval_s ? width_s : 0;
    define_columns(scan, snapshot);
}

/* A cause of delay has no series until it has taken some time, and that series counts from zero. */
static void count_delays_from_zero(struct signal_scan *scan, const struct snapshot *snapshot,
                                   const struct steps *steps)
{
    size_t job_columns = scan->level_count * JOB_SIGNAL_COUNT;
    double *latest = scan->latest.items;
    EACH (term, scan->terms) {
        const struct series *series = &snapshot->series.items[term->series];
        if (series->metric == METRIC_JOB_DELAY && isnan(latest[term->column]) &&
            steps->elapsed_s > 0 && !steps->after_gap)
            latest[term->column] = series_value(series) / steps->elapsed_s;
    }
    for (double *level = latest; level < latest + job_columns; level += JOB_SIGNAL_COUNT)
        for (size_t id = 0; id < JOB_SIGNAL_COUNT; id++)
            if (definitions[id].metric == METRIC_JOB_DELAY && isnan(level[id]))
                level[id] = 0 * level[SIGNAL_split_computing];
}

void signal_scan_add(struct signal_scan *scan, const struct snapshot *snapshot,
                     const struct steps *steps)
{
    if (!scan->level_count)
        begin(scan, snapshot, steps);
    else if (scan->revision != snapshot->revision)
        define_columns(scan, snapshot);
    EACH (value, scan->latest)
        *value = NAN;
    EACH (term, scan->terms) {
        const struct series *series = &snapshot->series.items[term->series];
        double *sum = &scan->latest.items[term->column];
        *sum = add_known(*sum, scan->trace.columns.items[term->column].spans_interval
                                   ? steps->of.items[term->series].rate
                                   : series_value(series));
    }
    count_delays_from_zero(scan, snapshot, steps);
    trace_add(&scan->trace, (double)snapshot->time_us / 1e6, steps->after_gap, scan->latest.items);
}

const double *signal_scan_latest(const struct signal_scan *scan, enum level_id level)
{
    size_t place = level - scan->first_level;
    return place < scan->level_count ? scan->latest.items + place * JOB_SIGNAL_COUNT : NULL;
}

static size_t gpu_column(const struct signal_scan *scan, size_t gpu)
{
    return scan->level_count * JOB_SIGNAL_COUNT + gpu * GPU_SIGNAL_COUNT;
}

double signal_scan_gpu_utilization(const struct signal_scan *scan)
{
    double sum = NAN, count = 0;
    for (size_t gpu = 0; gpu < scan->gpu_count; gpu++) {
        double load = scan->latest.items[gpu_column(scan, gpu) + SIGNAL_gpu_utilization];
        sum = add_known(sum, load);
        count += !isnan(load);
    }
    return sum / count;
}

struct signals signals_new(size_t rows, size_t gpu_count, struct pool *pool)
{
    struct signals signals = {pool_keep(pool, alloc_zeroed(rows, sizeof *signals.items)), rows,
                              gpu_count};
    struct gpu_signals *gpus = pool_keep(pool, alloc_zeroed(rows * gpu_count, sizeof *gpus));
    EACH (row, signals) {
        for (size_t id = 0; id < JOB_SIGNAL_COUNT; id++)
            row->values[id] = NAN;
        for (row->gpus = gpus; gpus < row->gpus + gpu_count; gpus++)
            for (size_t id = 0; id < GPU_SIGNAL_COUNT; id++)
                gpus->values[id] = NAN;
    }
    return signals;
}

static void take_cells(float *out, const struct trace_cell *cells,
                       const struct signal_definition *signals, size_t count)
{
    for (size_t id = 0; id < count; id++)
        out[id] = (float)(signals[id].statistic == MEAN    ? cells[id].mean
                          : signals[id].statistic == LEAST ? cells[id].least
                                                           : cells[id].most);
}

struct signals signal_scan_rows(const struct signal_scan *scan, enum level_id level,
                                struct pool *pool)
{
    if (!signal_scan_latest(scan, level))
        return (struct signals){0};
    size_t first_column = (size_t)(signal_scan_latest(scan, level) - scan->latest.items);
    struct signals signals = signals_new(scan->trace.rows.count, scan->gpu_count, pool);
    EACH (row, signals) {
        const struct trace_row *from = &scan->trace.rows.items[row - signals.items];
        row->begin_s = from->begin_s;
        row->end_s = from->end_s;
        row->after_gap = from->after_gap;
        take_cells(row->values, from->cells + first_column, definitions, JOB_SIGNAL_COUNT);
        for (size_t gpu = 0; gpu < scan->gpu_count; gpu++)
            take_cells(row->gpus[gpu].values, from->cells + gpu_column(scan, gpu),
                       definitions + JOB_SIGNAL_COUNT, GPU_SIGNAL_COUNT);
    }
    return signals;
}

void signal_scan_free(struct signal_scan *scan)
{
    trace_free(&scan->trace);
    free(scan->terms.items);
    free(scan->latest.items);
}
