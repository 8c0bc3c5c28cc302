/* A whole job from the rows of its recordings. */
#include "base/file.h"
#include "insight/figures.h"
#include "insight/findings.h"
#include "insight/job_row.h"

/* Each list ends with NULL. */
static const char *const of_one_file[] = {"gpu_seconds", "gpu_busy_seconds", "idle_gpu_seconds",
                                          "sm_seconds",  "sm_busy_seconds",  NULL};
static const char *const since_start[] = {"cpu_seconds", "idle_core_seconds", "io_read_bytes",
                                          "io_write_bytes", NULL};
static const char *const sizes[] = {"cpu_limit", "memory_limit_bytes", "gpus", "memory_peak_bytes",
                                    NULL};

static const char *text_at(const json_t *row, const char *key)
{
    return json_string_at(row, key) ? json_string_at(row, key) : "";
}

static int compare_text(const json_t *left, const json_t *right, const char *key)
{
    const char *a = text_at(left, key), *b = text_at(right, key);
    int order = file_compare_names(&a, &b);
    return order ? order : strcmp(a, b);
}

/* Unknown is least. */
static int compare_number(const json_t *left, const json_t *right, const char *key)
{
    double a = fmax(json_number_at(left, key), -INFINITY);
    double b = fmax(json_number_at(right, key), -INFINITY);
    return (a > b) - (a < b);
}

static int compare_rows(const void *a, const void *b)
{
    const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
    int order = compare_text(left, right, "job");
    order = order ? order : compare_text(left, right, "host");
    order = order ? order : compare_text(left, right, "run");
    order = order ? order : compare_number(left, right, "last");
    return order ? order : compare_text(left, right, "source");
}

static int compare_lengths(const void *a, const void *b)
{
    const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
    int order = compare_text(left, right, "host");
    order = order ? order : compare_number(right, left, "wall_seconds");
    return order ? order : compare_text(left, right, "run");
}

static int compare_waste(const void *a, const void *b)
{
    const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
    int order = compare_number(right, left, "waste");
    return order ? order : compare_text(left, right, "job");
}

/* A new array. */
static json_t *sorted(const json_t *array, int (*compare)(const void *, const void *))
{
    size_t count = json_array_size(array);
    json_t **items = alloc_zeroed(count + 1, sizeof(json_t *)), *out = json_array();
    for (size_t i = 0; i < count; i++)
        items[i] = json_array_get(array, i);
    qsort(items, count, sizeof(json_t *), compare);
    for (size_t i = 0; i < count; i++)
        json_array_append(out, items[i]);
    free(items);
    return out;
}

static double add(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

static void fold(json_t *into, const json_t *from, const char *const *keys,
                 double (*combine)(double, double))
{
    for (; *keys; keys++)
        figure_put(into, *keys, combine(json_number_at(into, *keys), json_number_at(from, *keys)));
}

/* An agent that was started again may not know of processes that ended before. */
static void keep_earlier_totals(json_t *latest, const json_t *before)
{
    double forgotten_s =
        fmax(json_number_at(before, "cpu_seconds") - json_number_at(latest, "cpu_seconds"), 0);
    double idle_s = json_number_at(latest, "idle_core_seconds") - forgotten_s;
    figure_put(latest, "idle_core_seconds", idle_s < 0 ? 0 : idle_s);
    fold(latest, before,
         LABELS("cpu_seconds", "io_read_bytes", "io_write_bytes", "memory_peak_bytes"), fmax);
}

/* One row for each monitor on each host. */
static json_t *join_files(const json_t *rows)
{
    json_t *ordered = sorted(rows, compare_rows), *joined = json_array(), *row, *before = NULL;
    size_t index;
    json_array_foreach (ordered, index, row) {
        json_t *latest = json_copy(row);
        if (before && !compare_text(before, row, "host") && !compare_text(before, row, "run")) {
            fold(latest, before, of_one_file, add);
            keep_earlier_totals(latest, before);
            fold(latest, before, LABELS("start", "first"), fmin);
            json_array_remove(joined, json_array_size(joined) - 1);
        }
        json_array_append_new(joined, before = latest);
    }
    json_decref(ordered);
    return joined;
}

static bool overlaps_any(const json_t *rows, const json_t *row)
{
    const json_t *other;
    size_t index;
    json_array_foreach (rows, index, other)
        if (json_number_at(row, "start") < json_number_at(other, "last") &&
            json_number_at(other, "start") < json_number_at(row, "last"))
            return true;
    return false;
}

static bool is_note(const json_t *finding)
{
    return strcmp(text_at(finding, "severity"), "note") == 0;
}

static void add_findings(json_t *job, const json_t *row)
{
    json_t *findings = json_object_get(job, "findings"), *finding;
    size_t index;
    json_array_foreach (json_object_get(row, "findings"), index, finding) {
        if (!json_string_at(finding, "id") || findings_find(findings, text_at(finding, "id")))
            continue;
        json_t *copy = json_deep_copy(finding);
        figure_copy(copy, row, "host");
        size_t place = json_array_size(findings);
        while (place && !is_note(copy) && is_note(json_array_get(findings, place - 1)))
            place--;
        json_array_insert_new(findings, place, copy);
    }
}

/* `runs` follow one another, as when Slurm requeues a job. */
static void add_host(json_t *job, const json_t *runs)
{
    json_t *largest = json_object();
    const json_t *run;
    size_t index;
    json_array_foreach (runs, index, run) {
        fold(job, run, of_one_file, add);
        fold(job, run, since_start, add);
        fold(largest, run, sizes, fmax);
        add_findings(job, run);
    }
    fold(job, largest, sizes, add);
    json_array_append_new(json_object_get(job, "hosts"),
                          json_string(text_at(json_array_get(runs, 0), "host")));
    json_decref(largest);
}

/* Every monitor counts here, since each may know what the others do not. */
static void describe(json_t *job, const json_t *monitors, double now_s)
{
    bool is_running = false, has_ended = false;
    const json_t *row;
    size_t index;
    json_array_foreach (monitors, index, row) {
        for (const char *const *key = LABELS("job", "user", "name", "gpu_name"); *key; key++)
            if (!*text_at(job, *key))
                figure_copy(job, row, *key);
        fold(job, row, LABELS("start"), fmin);
        fold(job, row, LABELS("last", "exit_code"), fmax);
        bool ended = json_is_true(json_object_get(row, "ended"));
        double silence_s = JOB_ROW_SILENCE_S + fmax(json_number_at(row, "interval_seconds"), 0);
        has_ended |= ended;
        is_running |= !ended && now_s - json_number_at(row, "last") < silence_s;
    }
    json_object_set_new(job, "state",
                        json_string(is_running  ? "running"
                                    : has_ended ? "ended"
                                                : "unknown"));
    figure_put(job, "wall_seconds", json_number_at(job, "last") - json_number_at(job, "start"));
}

static void put_shares(json_t *job)
{
    double cpu_s = json_number_at(job, "cpu_seconds");
    double idle_s = json_number_at(job, "idle_core_seconds");
    figure_put(job, "cpu_efficiency", cpu_s / (cpu_s + idle_s));
    figure_put(job, "gpu_utilization",
               json_number_at(job, "gpu_busy_seconds") / json_number_at(job, "gpu_seconds"));
    figure_put(job, "gpu_sm_activity",
               json_number_at(job, "sm_busy_seconds") / json_number_at(job, "sm_seconds"));
    double idle_gpu_s = fmax(json_number_at(job, "idle_gpu_seconds"), 0);
    figure_put(job, "waste", (fmax(idle_s, 0) + JOB_ROW_CORES_PER_GPU * idle_gpu_s) / 3600);
}

json_t *job_row_merge(const json_t *rows, double now_s)
{
    json_t *joined = join_files(rows), *monitors = sorted(joined, compare_lengths);
    json_t *job = json_pack("{s:[], s:[]}", "hosts", "findings"), *runs = json_array(), *row;
    describe(job, monitors, now_s);
    size_t index;
    json_array_foreach (monitors, index, row) {
        if (!overlaps_any(runs, row))
            json_array_append(runs, row);
        const json_t *next = json_array_get(monitors, index + 1);
        if (!next || compare_text(row, next, "host")) {
            add_host(job, runs);
            json_array_clear(runs);
        }
    }
    put_shares(job);
    json_decref(runs);
    json_decref(monitors);
    json_decref(joined);
    return job;
}

json_t *job_row_merge_all(const json_t *rows, double now_s, size_t limit)
{
    json_t *ordered = sorted(rows, compare_rows), *jobs = json_array(), *own = json_array(), *row;
    size_t index;
    json_array_foreach (ordered, index, row) {
        json_array_append(own, row);
        const json_t *next = json_array_get(ordered, index + 1);
        if (!next || compare_text(row, next, "job")) {
            json_array_append_new(jobs, job_row_merge(own, now_s));
            json_array_clear(own);
        }
    }
    json_t *worst = sorted(jobs, compare_waste);
    while (json_array_size(worst) > limit)
        json_array_remove(worst, json_array_size(worst) - 1);
    json_decref(own);
    json_decref(jobs);
    json_decref(ordered);
    return worst;
}
