#include "insight/ongoing.h"

#include "base/humanize.h"
#include "base/json.h"
#include "insight/findings.h"
#include "job/users.h"

/* In units of the time for which a problem must hold. */
#define NARROW_SPAN 4
#define NARROW_WIDTH 0.05
/* The rule about growth leaves out the first sixth of what it is given. */
#define SHORTEST_TREND 1.25
#define LONGER_TREND 1.5
/* A trend says little about a time that is further off than so many times its length. */
#define FARTHEST_FORECAST 10
/* Growth in steps pauses. It has ended once there was no new peak for this share of its length. */
#define LONGEST_PAUSE 0.1
/* By so much, the rows of a job that counts as running can be behind. */
#define LONGEST_LAG_S 300
#define ALL_THE_TIME 0.999
/* Less than a CUDA context takes. */
#define FREE_GPU_BYTES (128.0 * (double)MIB)
/* Of the card. A caching allocator that has settled still adds a little now and then. */
#define LEAST_GPU_GROWTH 0.01

struct judging {
    const struct job_set *set;
    const json_t *thresholds;
    struct problem_times times;
    struct problems *out;
};

/* A node's rows from `first` on, as if they were all of its run. */
struct tail {
    struct job_part part;
    struct assessment found;
};

struct recent_rows ongoing_recent_rows(struct problem_times times)
{
    double span_s = NARROW_SPAN * times.after_s;
    return (struct recent_rows){times.now - LONGEST_LAG_S - span_s, span_s,
                                NARROW_WIDTH * times.after_s};
}

json_t *ongoing_thresholds(const json_t *thresholds)
{
    json_t *copy = json_deep_copy(thresholds), *rules = json_object_at(copy, "findings");
    for (const char *const *id = LABELS("gpu-idle", "memory-near-limit", "memory-growth"); *id;
         id++)
        json_put_number(json_object_at(rules, *id), "min_seconds", 0);
    json_put_number(json_object_at(rules, "gpu-idle"), "time_ratio", ALL_THE_TIME);
    return copy;
}

static double epoch_of(const struct judging *judging, double job_s)
{
    return judging->set->usage->total.start_time + job_s;
}

static double end_time(const struct job_part *part)
{
    return part->usage.total.start_time + part->signals.items[part->signals.count - 1].end_s;
}

/* A store that has lost a recording can still have its totals, with rows from long before. */
static bool shows_the_present(const struct job_part *part, double now)
{
    const struct job_usage *usage = &part->usage;
    return !usage->outcome.has_ended && usage->outcome.running_until_s > now &&
           part->signals.count && end_time(part) >= figures_end_time(&usage->total) - LONGEST_LAG_S;
}

/* The first of the latest rows that together last so long; SIZE_MAX if all are too short. A gap
 * does not count, so that an agent's restart neither raises nor ends an alert. */
static size_t first_row_of_last(const struct job_part *part, double seconds)
{
    double sum_s = 0;
    for (size_t i = part->signals.count; i-- > 0;) {
        sum_s += part->signals.items[i].end_s - part->signals.items[i].begin_s;
        if (to_microseconds(sum_s) >= seconds)
            return i;
    }
    return SIZE_MAX;
}

static double highest_memory(const struct job_part *part, size_t first, size_t end)
{
    double bytes = NAN;
    for (size_t i = first; i < end; i++)
        bytes = fmax(bytes, part->signals.items[i].memory_most);
    return bytes;
}

static void set_peak(struct job_part *part, double bytes)
{
    part->usage.judged.memory_peak_bytes = bytes;
    part->usage.judged.memory_efficiency = bytes / part->usage.judged.memory_limit_bytes;
}

static void tail_cut(struct tail *tail, const struct job_part *whole, size_t first)
{
    *tail = (struct tail){.part = *whole};
    struct signals *rows = &tail->part.signals;
    struct figures *total = &tail->part.usage.total;
    double start_s = whole->signals.items[first].begin_s;
    rows->count -= first;
    rows->items = alloc_zeroed(rows->count, sizeof *rows->items);
    total->running_seconds = 0;
    for (size_t i = 0; i < rows->count; i++) {
        rows->items[i] = whole->signals.items[first + i];
        rows->items[i].begin_s -= start_s;
        rows->items[i].end_s -= start_s;
        total->running_seconds += rows->items[i].end_s - rows->items[i].begin_s;
    }
    total->start_time += start_s;
    total->wall_seconds = rows->items[rows->count - 1].end_s;
    tail->part.profiled = (job_file_list){0}; /* their times are those of the whole */
    set_peak(&tail->part, highest_memory(whole, first, whole->signals.count));
}

/* NULL if the rule finds nothing. The finding lasts until the tail is judged again or freed. */
static const struct finding *tail_judge(struct tail *tail, const struct judging *judging,
                                        const char *id)
{
    const struct job_part *part = &tail->part;
    assessment_free(&tail->found);
    assessment_of_rule(&tail->found, judging->set, (job_part_list){&part, 1, 1},
                       judging->thresholds, id);
    return findings_find(tail->found.findings, id);
}

static void tail_free(struct tail *tail)
{
    assessment_free(&tail->found);
    free(tail->part.signals.items);
}

static struct problem *add_problem(const struct judging *judging, const struct finding *finding,
                                   const char *host, double since)
{
    const struct job *job = judging->set->jobs.items;
    struct pool *pool = &judging->out->pool;
    struct problem *problem = ARRAY_ADD(judging->out->list);
    *problem = (struct problem){.id = finding->id,
                                .title = finding->title,
                                .evidence = pool_string(pool, finding->evidence.bytes),
                                .advice = pool_string(pool, finding->advice.bytes),
                                .host = pool_string(pool, host),
                                .job = pool_string(pool, job->identity.id),
                                .job_label = pool_string(pool, job_label(job)),
                                .job_name = pool_string(pool, job->identity.name),
                                .user = pool_string(pool, job_owner(job)),
                                .since = since};
    return problem;
}

/* Whether a state has held in all of the rows from `first` on. */
static bool has_held(const struct judging *judging, const struct job_part *part, size_t first,
                     const char *id)
{
    struct tail tail;
    tail_cut(&tail, part, first);
    double least_bytes = NAN;
    EACH (row, tail.part.signals)
        least_bytes = fmin(least_bytes, row->memory_most);
    set_peak(&tail.part, least_bytes);
    bool holds = tail_judge(&tail, judging, id);
    tail_free(&tail);
    return holds;
}

/* For a rule about a state, which must have held without a break. */
static void find_state(const struct judging *judging, const struct job_part *part, const char *id)
{
    size_t first = first_row_of_last(part, judging->times.after_s);
    if (first == SIZE_MAX || !has_held(judging, part, first, id))
        return;
    size_t earliest = 0;
    for (size_t known = first; earliest < known;) {
        size_t middle = (earliest + known) / 2;
        if (has_held(judging, part, middle, id))
            known = middle;
        else
            earliest = middle + 1;
    }
    double since = part->usage.total.start_time + part->signals.items[earliest].begin_s;
    struct tail tail;
    tail_cut(&tail, part, first);
    const struct finding *finding = tail_judge(&tail, judging, id);
    if (finding) {
        struct problem *problem = add_problem(judging, finding, part->node, since);
        problem->evidence =
            pool_format(&judging->out->pool, "%s This has lasted for %s.", problem->evidence,
                        humanize_duration(round(end_time(part) - since)).text);
    }
    tail_free(&tail);
}

/* A copy in which a GPU whose memory is free counts as busy. It belongs to the pool. */
static struct signals excuse_freed_gpus(struct signals rows, struct pool *pool)
{
    struct signals out = signals_new(rows.count, rows.gpu_count, pool);
    for (size_t i = 0; i < rows.count; i++) {
        struct gpu_signals *gpus = out.items[i].gpus;
        out.items[i] = rows.items[i];
        out.items[i].gpus = gpus;
        for (size_t gpu = 0; gpu < rows.gpu_count; gpu++) {
            gpus[gpu] = rows.items[i].gpus[gpu];
            if (gpus[gpu].gpu_memory_most < FREE_GPU_BYTES)
                gpus[gpu].gpu_utilization = 1;
        }
    }
    return out;
}

/* Without a scheduler, a job that has let go of a GPU keeps nobody from using it. */
static void find_idle_gpus(const struct judging *judging, const struct job_part *part)
{
    struct job_part held = *part;
    struct pool pool = {0};
    if (!part->scheduled.scheduler)
        held.signals = excuse_freed_gpus(part->signals, &pool);
    find_state(judging, &held, "gpu-idle");
    pool_free(&pool);
}

/* Whether a trend that a rule has found in the tail of a part is a danger. */
typedef bool trend_test(const struct judging *judging, const struct job_part *whole,
                        const struct job_part *tail, const struct finding *finding);

static bool is_still_growing(const struct job_part *tail, double pause_s)
{
    size_t count = tail->signals.count, first = first_row_of_last(tail, pause_s);
    double peak_bytes = tail->usage.judged.memory_peak_bytes;
    bool was_released = tail->signals.items[count - 1].memory_most < peak_bytes / 2;
    return !was_released && (first == SIZE_MAX || !(highest_memory(tail, 0, first) >= peak_bytes));
}

/* The finding's strength is its growth in a second. */
static bool will_reach_limit(const struct judging *judging, const struct job_part *whole,
                             const struct job_part *tail, const struct finding *finding)
{
    const struct figures *used = &tail->usage.judged, *total = &whole->usage.total;
    double grown_s = finding->to_s - finding->from_s;
    double left_s = (used->memory_limit_bytes - used->memory_peak_bytes) / finding->strength;
    return left_s <=
               fmin(FARTHEST_FORECAST * grown_s, total->time_limit_seconds - total->wall_seconds) &&
           is_still_growing(tail, fmax(judging->times.after_s, LONGEST_PAUSE * grown_s));
}

/* The finding lasts for as long as the memory is held, which says nothing of the climb. A framework
 * fills the card in its first minutes, and then stays there. */
static bool has_climbed_for_long(const struct judging *judging, const struct job_part *whole,
                                 const struct job_part *tail, const struct finding *finding)
{
    (void)whole;
    double due_s =
        epoch_of(judging, finding->from_s) - tail->usage.total.start_time + judging->times.after_s;
    for (size_t gpu = 0; gpu < tail->signals.gpu_count; gpu++) {
        double due_bytes = NAN, peak_bytes = NAN;
        EACH (row, tail->signals) {
            peak_bytes = fmax(peak_bytes, row->gpus[gpu].gpu_memory_most);
            due_bytes = row->end_s < due_s ? peak_bytes : due_bytes;
        }
        if (peak_bytes - due_bytes >=
            LEAST_GPU_GROWTH * tail->usage.gpus.items[gpu].memory_total_bytes)
            return true;
    }
    return false;
}

/* For a rule about a trend, which may have begun at any time. The longest that goes on is taken. */
static void find_trend(const struct judging *judging, const struct job_part *part, const char *id,
                       trend_test *is_danger)
{
    const struct signal_row *last = &part->signals.items[part->signals.count - 1];
    double last_row_time = part->usage.total.start_time + last->begin_s;
    double shortest_s = SHORTEST_TREND * judging->times.after_s, span_s = shortest_s;
    while (span_s < last->end_s)
        span_s *= LONGER_TREND;
    bool is_found = false;
    for (size_t tried = SIZE_MAX; !is_found && span_s > shortest_s - 1e-3; span_s /= LONGER_TREND) {
        size_t first = first_row_of_last(part, span_s);
        first = first == SIZE_MAX ? 0 : first;
        if (first == tried)
            continue;
        tried = first;
        struct tail tail;
        tail_cut(&tail, part, first);
        const struct finding *finding = tail_judge(&tail, judging, id);
        is_found = finding && finding->to_s - finding->from_s >= judging->times.after_s &&
                   epoch_of(judging, finding->to_s) >= last_row_time - 1e-3 &&
                   is_danger(judging, part, &tail.part, finding);
        if (is_found)
            add_problem(judging, finding, part->node, epoch_of(judging, finding->from_s));
        tail_free(&tail);
    }
}

/* This rule looks at the job's end by itself. Its alert names the job's first node, which stays the
 * same, whereas the node that stopped last may not. */
static void find_stall(const struct judging *judging, job_part_list parts)
{
    struct assessment found;
    assessment_of_rule(&found, judging->set, parts, judging->thresholds, "stalled");
    EACH (finding, found.findings)
        if (finding->to_s - finding->from_s >= judging->times.after_s)
            add_problem(judging, finding, parts.items[0]->node, epoch_of(judging, finding->from_s));
    assessment_free(&found);
}

void ongoing_find(struct problems *out, const struct job_set *set, const json_t *thresholds,
                  struct problem_times times)
{
    const struct judging judging = {set, thresholds, times, out};
    job_part_list parts = job_last_attempt(set->jobs.items)->parts;
    bool runs = false;
    EACH (part, parts) {
        if (!shows_the_present(*part, times.now))
            continue;
        runs = true;
        if ((*part)->signals.gpu_count)
            find_idle_gpus(&judging, *part);
        find_state(&judging, *part, "memory-near-limit");
        find_trend(&judging, *part, "memory-growth", will_reach_limit);
        find_trend(&judging, *part, "gpu-memory-near-limit", has_climbed_for_long);
    }
    if (runs)
        find_stall(&judging, parts);
}
