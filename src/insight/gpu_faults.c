#include "insight/gpu_faults.h"

#include <string.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/humanize.h"
#include "base/number.h"
#include "insight/gpu_measure.h"
#include "metric/catalogue.h"
#include "recording/reasons.h"

#define STEPS_IN_AFTER 10
/* A store can lag by the time between an agent's flushes, and by its pauses after a failure. */
#define LONGEST_LAG_S 300
/* From this time on, whole minutes are exact enough, and ClickHouse can read its rollups. */
#define WHOLE_MINUTES_FROM_S 600
/* Stores have a counter's growth and not its value, so a GPU's reset cannot be seen. */
#define ECC_KEPT_S 3600
#define ECC_KEPT_AFTERS 4

enum key {
    HOST,
    GPU,
    KEYS
};

struct search {
    struct store *store;
    struct problem_times times;
    json_t *hosts; /* an object of what the store knows of each, by name */
    struct problems *out;
    string_list *unsure;
    struct error *why;
};

static bool read_lines(const struct search *search, struct measure measure,
                       const struct scope *scope, struct store_lines *out)
{
    return search->store->methods->measure(search->store, &measure, scope, out, search->why);
}

static const char *name_gpu(const struct search *search, char *const *keys)
{
    const json_t *gpu, *gpus = json_object_get(json_object_get(search->hosts, keys[HOST]), "gpus");
    size_t index;
    json_array_foreach (gpus, index, gpu) {
        const char *uuid = json_string_at(gpu, "uuid");
        if (json_number_at(gpu, "index") == strtod(keys[GPU], NULL) && uuid &&
            strstr(uuid, "unknown-") != uuid && !json_is_true(json_object_get(gpu, "is_instance")))
            return pool_format(&search->out->pool, "GPU %s (%s)", keys[GPU], uuid);
    }
    return pool_format(&search->out->pool, "GPU %s", keys[GPU]);
}

/* Lines come by host, so a host that has this problem already has the last in the list. */
static void add_fault(const struct search *search, struct problem fault,
                      const struct store_line *line, const char *words)
{
    struct problems *out = search->out;
    char *const *keys = line->keys.items;
    struct problem *last = out->list.count ? &out->list.items[out->list.count - 1] : NULL;
    if (!last || strcmp(last->id, fault.id) != 0 || strcmp(last->host, keys[HOST]) != 0) {
        last = ARRAY_ADD(out->list);
        *last = fault;
        last->host = pool_string(&out->pool, keys[HOST]);
        last->evidence = "";
    }
    last->since = fmin(last->since, fault.since);
    last->evidence = pool_format(&out->pool, "%s%s%s %s.", last->evidence,
                                 *last->evidence ? " " : "", name_gpu(search, keys), words);
}

/* The latest steps, with room for a gap. From `recent_s` on, data counts as the present. */
static struct scope scope_of_outages(struct problem_times times, int64_t *recent_s)
{
    int64_t step_s = (int64_t)(times.after_s / STEPS_IN_AFTER);
    step_s = max64(times.after_s >= WHOLE_MINUTES_FROM_S ? step_s / 60 * 60 : step_s, 1);
    int64_t now_s = (int64_t)times.now;
    *recent_s = now_s - min64((int64_t)times.after_s, LONGEST_LAG_S) - 2 * step_s;
    int64_t from_s = at_least_zero(*recent_s - 2 * (int64_t)times.after_s);
    return (struct scope){.from_s = from_s - from_s % step_s,
                          .to_s = now_s - now_s % step_s + step_s,
                          .step_s = step_s};
}

/* The time for which a line has been 0 up to its end. */
struct outage {
    double seconds, since, until;
};

static struct outage find_outage(const struct store_line *line, const struct scope *scope)
{
    struct outage outage = {0, NAN, NAN};
    for (size_t step = scope_steps(scope); step-- > 0 && !(line->values[step] > 0);) {
        if (isnan(line->values[step]))
            continue;
        outage.seconds += line->covered_s[step];
        outage.since = (double)(scope_first_s(scope) + (int64_t)step * scope->step_s);
        outage.until = fmax(outage.until, outage.since + (double)scope->step_s);
    }
    return outage;
}

/* Whether it goes on, and has lasted long enough. */
static bool is_due(const struct search *search, const struct store_line *line, struct outage outage,
                   int64_t recent_s)
{
    bool goes_on = outage.until >= (double)recent_s;
    if (goes_on && outage.seconds < search->times.after_s)
        *ARRAY_ADD(*search->unsure) = text_make_printable(alloc_string(line->keys.items[HOST]));
    return goes_on && outage.seconds >= search->times.after_s;
}

static bool find_lost(const struct search *search)
{
    int64_t recent_s;
    struct scope scope = scope_of_outages(search->times, &recent_s);
    struct store_lines found;
    if (!read_lines(search, gpu_measure_up(), &scope, &found))
        return false;
    EACH (line, found.lines) {
        struct outage outage = find_outage(line, &scope);
        if (!is_due(search, line, outage, recent_s))
            continue;
        struct problem fault = {
            GPU_LOST_ID, "A GPU is lost", .since = outage.since,
            .advice = "Drain the node. Look for Xid errors in dmesg, then reset the GPU or restart "
                      "the node. If it is lost again, have its power, its seating and the card "
                      "itself checked."};
        add_fault(search, fault, line,
                  pool_format(&search->out->pool, "has not answered for at least %s",
                              humanize_duration(round(outage.seconds)).text));
    }
    store_lines_free(&found);
    return true;
}

static struct reason why_no_gpu(const json_t *host)
{
    return reasons_get(host, REASONS_UNAVAILABLE, metric_catalogue[METRIC_GPU_UTILIZATION].name);
}

/* A node without GPUs has another reason, and a driver that hangs at its start gives none. */
static bool may_have_dead_driver(const json_t *host)
{
    enum reason_code code = why_no_gpu(host).code;
    return code == REASON_FAILED || (!code && !json_array_size(json_object_get(host, "gpus")));
}

/* A driver that does not start lists no GPU, so none of them has a `gpu_up`. */
static bool find_dead_drivers(const struct search *search)
{
    static char *nvidia[] = {"nvidia"};
    static struct label_filter collector = {"collector", {.items = nvidia, .count = 1}, false};
    struct selection works = {"jobvitals_collector_up", {.items = &collector, .count = 1}, 1};
    int64_t recent_s;
    struct scope scope = scope_of_outages(search->times, &recent_s);
    const char *name;
    json_t *host;
    json_object_foreach (search->hosts, name, host)
        if (json_number_at(host, "last") >= (double)recent_s && may_have_dead_driver(host))
            *ARRAY_ADD(scope.hosts) = alloc_string(name);
    struct store_lines found = {0};
    bool is_read = !scope.hosts.count || read_lines(search, gpu_measure_of(&works), &scope, &found);
    struct problems *out = search->out;
    EACH (line, found.lines) {
        struct outage outage = find_outage(line, &scope);
        name = line->keys.items[HOST];
        if (!is_due(search, line, outage, recent_s) ||
            ARRAY_FIND(one, out->list,
                       strcmp(one->id, GPU_LOST_ID) == 0 && strcmp(one->host, name) == 0))
            continue;
        struct reason reason = why_no_gpu(json_object_get(search->hosts, name));
        *ARRAY_ADD(out->list) = (struct problem){
            GPU_LOST_ID,
            "All GPUs are lost",
            pool_format(&out->pool, "NVIDIA's driver has given no GPU for at least %s: %s.",
                        humanize_duration(round(outage.seconds)).text,
                        reason.code ? reason_text(reason) : "it does not answer"),
            "Drain the node, and see what nvidia-smi and dmesg say. After an upgrade of the "
            "driver, restart the node.",
            pool_string(&out->pool, name),
            .since = outage.since};
    }
    store_lines_free(&found);
    string_list_free(&scope.hosts);
    return is_read;
}

static double count_errors(const struct store_line *line)
{
    return line ? round(fmax(line->values[0] * line->covered_s[0], 0)) : 0;
}

/* The errors that the GPU has corrected harm no job. */
static bool find_ecc_errors(const struct search *search)
{
    struct problem_times times = search->times;
    static char *uncorrected[] = {"uncorrected"};
    static struct label_filter kind = {"kind", {.items = uncorrected, .count = 1}, false};
    struct selection errors = {"gpu_ecc_errors_total:rate", {.items = &kind, .count = 1}, 1};
    int64_t unit_s = times.after_s >= WHOLE_MINUTES_FROM_S ? 60 : 1, now_s = (int64_t)times.now;
    int64_t kept_s = max64(ECC_KEPT_S, ECC_KEPT_AFTERS * (int64_t)times.after_s);
    int64_t due_s = now_s - (int64_t)times.after_s;
    struct scope all = {.from_s = (now_s - kept_s) / 60 * 60, .to_s = now_s / 60 * 60 + 60};
    struct scope due = {.from_s = all.from_s, .to_s = due_s - due_s % unit_s};
    struct store_lines of_due = {0}, of_all = {0};
    bool is_read = read_lines(search, gpu_measure_of(&errors), &due, &of_due);
    if (is_read && ARRAY_FIND(line, of_due.lines, count_errors(line) > 0))
        is_read = read_lines(search, gpu_measure_of(&errors), &all, &of_all);
    line_pair_list pairs = store_lines_pair(&of_due, &of_all, KEYS);
    EACH (pair, pairs) {
        if (!is_read || pair->line == pair->second || !(count_errors(pair->line) > 0))
            continue;
        double count = fmax(count_errors(pair->line), count_errors(pair->second));
        struct problem fault = {
            GPU_ECC_ID, "A GPU's memory has errors", .since = (double)due.to_s,
            .advice = "Drain the node, and reset the GPU so that it sets the bad memory aside. The "
                      "jobs that used it may have failed. If errors come back, have the card "
                      "replaced; nvidia-smi -q -d ECC,ROW_REMAPPER has the details."};
        add_fault(search, fault, pair->line,
                  pool_format(&search->out->pool,
                              "had %.0f uncorrectable ECC error%s in the last %s", count,
                              count == 1 ? "" : "s", humanize_duration((double)kept_s).text));
    }
    free(pairs.items);
    store_lines_free(&of_due);
    store_lines_free(&of_all);
    return is_read;
}

bool gpu_faults_find(struct problems *out, string_list *unsure, struct store *store,
                     struct problem_times times, struct error *why)
{
    struct search search = {store, times, json_object(), out, unsure, why};
    json_t *hosts = store->methods->hosts(store, why), *host;
    size_t index;
    json_array_foreach (hosts, index, host)
        json_object_set(search.hosts, json_string_at(host, "host"), host);
    bool is_read =
        hosts && find_lost(&search) && find_dead_drivers(&search) && find_ecc_errors(&search);
    json_decref(search.hosts);
    json_decref(hosts);
    return is_read;
}
