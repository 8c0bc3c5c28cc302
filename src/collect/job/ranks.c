#include "collect/job/ranks.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash_table.h"
#include "base/number.h"
#include "collect/job/rank_members.h"

/* Ranks take turns, so that hundreds of them cost a sample and the recording little. */
#define THREADS_READ_AT_ONCE 32
#define RECORDED_AT_ONCE 8
#define LONGEST_TURN 32
#define LONG_RUN_MOMENTS 4
/* With more of its CPU time not sampled for spinning, a rank's waiting is unknown. */
#define MOST_UNDETERMINED_SHARE 0.25

static const enum metric_id metrics[] = {METRIC_RANK_LIFE, METRIC_RANK_CPU, METRIC_RANK_MEMORY_PEAK,
                                         METRIC_RANK_WAIT, METRIC_RANK_SPIN};

struct rank *ranks_get(struct ranks *ranks, int number)
{
    struct rank *rank;
    HASH_FIND_INT(ranks->by_number, &number, rank);
    if (!rank && HASH_COUNT(ranks->by_number) < RANKS_MAX) {
        rank = alloc_zeroed(1, sizeof *rank);
        rank->number = number;
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash
        HASH_ADD_INT(ranks->by_number, number, rank);
    }
    return rank;
}

void ranks_place(struct ranks *ranks, struct process_set *set)
{
    EACH_PROCESS (process, set) {
        if (!process->changed)
            continue;
        ranks->own_cpu_steps_ns += process->own_cpu_step_ns;
        int launcher = rank_members_place(set, process);
        struct rank *rank = NULL;
        if (launcher >= 0)
            HASH_FIND_INT(ranks->by_number, &launcher, rank);
        if (rank && rank->is_running) {
            rank->totals = rank->recorded = rank->before_run;
            rank->is_running = false;
            rank->unsampled_ns = 0;
        }
    }
}

static void add_member(struct rank *rank, struct process *process)
{
    struct rank_sample *now = &rank->now;
    int64_t step_ns = process->own_cpu_ns - process->rank.cpu_ns;
    if (!now->busiest || process->stat.start_ticks < now->first_start_ticks)
        now->first_start_ticks = process->stat.start_ticks;
    /* A wrapper that sleeps must not take the place of a program that sleeps. */
    if (!now->busiest || step_ns > now->busiest_step_ns ||
        (step_ns == now->busiest_step_ns && process->own_cpu_ns > now->busiest->own_cpu_ns)) {
        now->busiest = process;
        now->busiest_step_ns = step_ns;
        now->sampled_step_ns = process->spin.counted_ns - process->rank.counted_ns;
        now->spin_step_ns = process->spin.messages_ns - process->rank.messages_ns;
    }
    now->cpu_ns += process->total.of[USAGE_CPU_NS];
    now->continues_run |=
        process->rank.counted_in == rank->number + 1 || process->rank.counted_in < 0;
    process->rank.counted_in = rank->number + 1;
    now->memory_bytes += process->counted_bytes;
    rank->totals.undetermined_ns += process->spin.undetermined_ns - process->rank.undetermined_ns;
    process->rank.cpu_ns = process->own_cpu_ns;
    process->rank.counted_ns = process->spin.counted_ns;
    process->rank.messages_ns = process->spin.messages_ns;
    process->rank.undetermined_ns = process->spin.undetermined_ns;
}

/* Without schedstat, the process counts as one thread that never waits for a core. */
static void read_thread(struct rank_thread *thread, const struct process *process, const char *root,
                        struct buffer *scratch)
{
    if (thread->pid != process->pid)
        *thread = (struct rank_thread){.pid = process->pid, .share_of_process = 1};
    int64_t run_ns, queued_ns;
    if (process->own_cpu_ns <= thread->process_cpu_ns ||
        !file_read_piece(scratch, "%s/proc/%d/schedstat", root, process->pid))
        return;
    struct text numbers = buffer_text(scratch);
    if (!text_integer(&numbers, &run_ns) || !text_integer(&numbers, &queued_ns) || !run_ns)
        return;
    double ran_ns = (double)run_ns - (double)thread->run_ns;
    /* The kernel brings a running thread's time up to date only at its ticks. */
    thread->share_of_process =
        process->stat.threads > 1
            ? fmin(fmax(ran_ns / (double)(process->own_cpu_ns - thread->process_cpu_ns), 0), 1)
            : 1;
    thread->queued_per_run =
        ran_ns > 0 ? fmax((double)queued_ns - (double)thread->queued_ns, 0) / ran_ns : 0;
    thread->process_cpu_ns = process->own_cpu_ns;
    thread->run_ns = run_ns;
    thread->queued_ns = queued_ns;
}

/* Of the time of the thread that has `thread_share` of its process's. NCCL spins in threads of its
 * own too, while the rank works. */
static double find_spin_share(const struct rank *rank, double thread_share)
{
    if (rank->now.sampled_step_ns <= 0 || !(thread_share > 0))
        return 0;
    double share = (double)rank->now.spin_step_ns / (double)rank->now.sampled_step_ns;
    if (rank->now.busiest->spin.runtime == RUNTIME_NCCL)
        share -= 1 - thread_share;
    return fmin(fmax(share / thread_share, 0), 1);
}

/* Returns the share of the present moment in which the rank waits. */
static double add_interval(struct rank *rank, double span_ns, double cpu_step_ns)
{
    const struct process *busiest = rank->now.busiest;
    double process_ns = (double)rank->now.busiest_step_ns;
    double thread_ns = process_ns * rank->thread.share_of_process;
    /* Java's first thread, or a script that drives others, does not do the rank's work. */
    bool thread_works = 2 * thread_ns * (double)busiest->stat.threads >= cpu_step_ns;
    double run_ns = fmin(thread_works ? thread_ns : cpu_step_ns, span_ns);
    double queued_ns = fmin(run_ns * rank->thread.queued_per_run, span_ns - run_ns);
    double spin_share = find_spin_share(rank, process_ns > 0 ? fmin(run_ns / process_ns, 1) : 1);
    rank->unsampled_ns += (int64_t)(run_ns + queued_ns);
    double spun_ns = spin_share * (double)rank->unsampled_ns;
    if (rank->now.sampled_step_ns > 0)
        rank->unsampled_ns = 0;
    rank->totals.life_ns += (int64_t)span_ns;
    rank->totals.queued_ns += (int64_t)queued_ns;
    rank->totals.spin_ns += (int64_t)spun_ns;
    rank->totals.wait_ns += (int64_t)(span_ns - run_ns - queued_ns + spun_ns);
    rank->cores = cpu_step_ns / span_ns;
    return thread_works && busiest->stat.state == 'S' ? 1 : spin_share;
}

/* Returns the part of the interval in which the rank was there. */
static int64_t begin_run(struct rank *rank, int64_t elapsed_ns, bool is_baseline)
{
    rank->is_running = true;
    rank->before_run = rank->totals;
    rank->cpu_offset_ns = rank->totals.cpu_ns - (is_baseline ? rank->now.cpu_ns : 0);
    int64_t age_ns = clock_read_ns(CLOCK_BOOTTIME) - rank->now.first_start_ticks * NS_PER_TICK;
    return is_baseline ? 0 : min64(at_least_zero(age_ns), elapsed_ns);
}

static bool has_turn(const struct ranks *ranks, unsigned place, unsigned at_once)
{
    unsigned turns = (HASH_COUNT(ranks->by_number) + at_once - 1) / at_once;
    return (place + ranks->samples) % (turns < LONGEST_TURN ? turns : LONGEST_TURN) == 0;
}

/* Keeps the bits that are in runs of several. Single samples of short steps agree only by chance.
 */
static uint64_t keep_long_runs(uint64_t moments)
{
    uint64_t starts = moments, kept = 0;
    for (int shift = 1; shift < LONG_RUN_MOMENTS; shift++)
        starts &= moments >> shift;
    for (int shift = 0; shift < LONG_RUN_MOMENTS; shift++)
        kept |= starts << shift;
    return kept;
}

/* The share of the latest second in which a rank spun for long while another worked for long, as a
 * mean over the ranks that were sampled together. */
static double find_uneven_spinning(const struct ranks *ranks)
{
    int64_t latest_ns = 1;
    EACH_RANK (rank, ranks)
        if (rank->now.busiest)
            latest_ns = max64(latest_ns, rank->now.busiest->spin.ratios.moments_ns);
    uint64_t some_work = 0;
    double uneven = 0, count = 0;
    EACH_RANK (rank, ranks)
        if (rank->now.busiest && rank->now.busiest->spin.ratios.moments_ns == latest_ns)
            some_work |= keep_long_runs(~rank->now.busiest->spin.ratios.message_moments);
    EACH_RANK (rank, ranks) {
        if (!rank->now.busiest || rank->now.busiest->spin.ratios.moments_ns != latest_ns)
            continue;
        uint64_t waits = keep_long_runs(rank->now.busiest->spin.ratios.message_moments);
        uneven += __builtin_popcountll(waits & some_work) / 64.0;
        count++;
    }
    return count > 0 ? uneven / count : 0;
}

static void follow_running(struct ranks *ranks, const char *root, struct tick *tick,
                           int64_t elapsed_ns, bool is_baseline)
{
    double waiting = 0, least_waiting = 1, count = 0;
    unsigned place = 0;
    EACH_RANK (rank, ranks) {
        bool is_due = has_turn(ranks, place++, THREADS_READ_AT_ONCE);
        if (!rank->now.busiest)
            continue;
        int64_t span_ns = rank->is_running ? elapsed_ns : begin_run(rank, elapsed_ns, is_baseline);
        int64_t cpu_step_ns =
            at_least_zero(rank->cpu_offset_ns + rank->now.cpu_ns - rank->totals.cpu_ns);
        rank->totals.cpu_ns += cpu_step_ns;
        rank->totals.peak_bytes = max64(rank->totals.peak_bytes, rank->now.memory_bytes);
        if (is_due || rank->thread.pid != rank->now.busiest->pid)
            read_thread(&rank->thread, rank->now.busiest, root, &tick->scratch);
        if (span_ns <= 0)
            continue;
        double share = add_interval(rank, (double)span_ns, (double)cpu_step_ns);
        waiting += share;
        least_waiting = fmin(least_waiting, share);
        count++;
    }
    ranks->uneven_ns +=
        (int64_t)(fmax(waiting - count * least_waiting, count * find_uneven_spinning(ranks)) *
                  (double)elapsed_ns);
}

/* The CPU time that no living process shows tells how long the ranks went on after the sample
 * before. They are taken to have waited as much then as in the rest of their run. */
static void end_runs(struct ranks *ranks, int64_t elapsed_ns, int64_t unseen_cpu_ns)
{
    double cores = 0;
    EACH_RANK (rank, ranks)
        cores += rank->is_running && !rank->now.continues_run ? rank->cores : 0;
    double tail_ns = cores > 0 ? fmin((double)unseen_cpu_ns / cores, (double)elapsed_ns) : 0;
    EACH_RANK (rank, ranks) {
        if (!rank->is_running || rank->now.continues_run)
            continue;
        struct rank_totals *totals = &rank->totals, *before = &rank->before_run;
        double growth = tail_ns / fmax((double)(totals->life_ns - before->life_ns), 1);
        totals->wait_ns += (int64_t)(growth * (double)(totals->wait_ns - before->wait_ns));
        totals->spin_ns += (int64_t)(growth * (double)(totals->spin_ns - before->spin_ns));
        totals->undetermined_ns += rank->unsampled_ns;
        rank->unsampled_ns = 0;
        totals->life_ns += (int64_t)tail_ns;
        totals->cpu_ns += (int64_t)(tail_ns * rank->cores);
        rank->is_running = false;
    }
}

static void record_rank(struct rank *rank, const char *level, struct snapshot *out)
{
    const struct rank_totals *shown = &rank->recorded;
    if (!rank->first_series) {
        char number[16];
        snprintf(number, sizeof number, "%d", rank->number);
        rank->first_series = out->series.count;
        for (size_t i = 0; i < COUNT_OF(metrics); i++)
            snapshot_define(out, metrics[i], LABELS("level", level, "rank", number));
    }
    int64_t values[] = {shown->life_ns / NS_PER_TICK, shown->cpu_ns / NS_PER_MS,
                        shown->peak_bytes / KIB, shown->wait_ns / NS_PER_TICK,
                        shown->spin_ns / NS_PER_TICK};
    bool knows_waiting = (double)(shown->undetermined_ns + rank->unsampled_ns) <=
                         MOST_UNDETERMINED_SHARE * (double)max64(shown->cpu_ns, shown->life_ns / 4);
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        if (knows_waiting || (metrics[i] != METRIC_RANK_WAIT && metrics[i] != METRIC_RANK_SPIN))
            snapshot_set(out, rank->first_series + i, values[i]);
}

static void record_all(struct ranks *ranks, const struct tick *tick)
{
    int64_t queued_ns = 0;
    unsigned place = 0;
    EACH_RANK (rank, ranks) {
        if (has_turn(ranks, place++, RECORDED_AT_ONCE) || !rank->is_running || tick->last ||
            tick->edge || !rank->recorded.life_ns)
            rank->recorded = rank->totals;
        if (rank->recorded.life_ns)
            record_rank(rank, ranks->level, tick->out);
        queued_ns += rank->totals.queued_ns;
    }
    if (!ranks->uneven_series) {
        const char *const *labels = LABELS("level", ranks->level);
        ranks->uneven_series = snapshot_define(tick->out, METRIC_RANKS_UNEVEN, labels);
        ranks->queued_series = snapshot_define(tick->out, METRIC_RANKS_QUEUED, labels);
    }
    snapshot_set(tick->out, ranks->uneven_series, ranks->uneven_ns / NS_PER_TICK);
    snapshot_set(tick->out, ranks->queued_series, queued_ns / NS_PER_TICK);
}

void ranks_record(struct ranks *ranks, struct process_set *set, struct tick *tick,
                  int64_t level_cpu_ns, bool is_baseline)
{
    int64_t elapsed_ns = at_least_zero(tick->now_ns - tick->origin_ns - ranks->sampled_ns);
    int64_t unseen_cpu_ns = level_cpu_ns - ranks->level_cpu_ns - ranks->own_cpu_steps_ns;
    ranks->sampled_ns += elapsed_ns;
    ranks->level_cpu_ns = level_cpu_ns;
    ranks->own_cpu_steps_ns = 0;
    EACH_RANK (rank, ranks)
        rank->now = (struct rank_sample){0};
    EACH_PROCESS (process, set) {
        struct rank *rank = process->rank.number < 0 || proc_stat_has_exited(&process->stat)
                                ? NULL
                                : ranks_get(ranks, process->rank.number);
        if (rank)
            add_member(rank, process);
    }
    if (!ranks->by_number)
        return;
    /* One step can end, and the next begin, between two samples. */
    end_runs(ranks, elapsed_ns, at_least_zero(unseen_cpu_ns));
    follow_running(ranks, set->source.root, tick, elapsed_ns, is_baseline);
    record_all(ranks, tick);
    ranks->samples++;
}

void ranks_free(struct ranks *ranks)
{
    HASH_DRAIN (rank, ranks->by_number)
        free(rank);
}
