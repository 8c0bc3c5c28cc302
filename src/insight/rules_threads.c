/* The rules about threads that get in each other's way, or that other work pushes aside. */
#include "insight/delay.h"
#include "insight/gpu_rule.h"

/* Where spinning cannot be measured, this much of the time that may be spinning is taken to be. */
#define UNDETERMINED_WEIGHT 0.5
#define UNDETERMINED_RUNNABLE_RATIO 1.9
/* A runtime that spins with this many threads for each CPU is worth curing at a small loss too. */
#define FAR_TOO_MANY_RATIO 2.5
#define NOTABLE_LOSS 0.2
#define MOST_OF_THE_LOCKS 0.5
#define HANDING_OVER_RATIO 0.2
#define HOLDER_WAITS_AT_LEAST 0.3

static double own_runnable(struct moment at)
{
    const struct signal_row *row = at.row;
    return row->cpu_cores +
           not_below_zero(row->delay_run_queue - row->split_core_taken - row->delay_stacked);
}

/* More threads than cores cost nothing, unless they spin or switch all the time. */
static double lost_to_crowding(struct moment at)
{
    const struct signal_row *row = at.row;
    double ratio = own_runnable(at) / at.part->usage.judged.cpu_limit;
    if (ratio < rule_threshold(at.job, "threads_per_core"))
        return 0;
    /* Threads that keep waiting for files or a peer would switch on any number of cores. */
    double switching = not_below_zero(row->delay_switching - row->delay_sync - row->delay_files -
                                      row->delay_network);
    double lost =
        row->split_spinning + switching +
        (ratio >= UNDETERMINED_RUNNABLE_RATIO ? UNDETERMINED_WEIGHT * row->delay_undetermined : 0);
    bool is_far_too_many =
        ratio >= FAR_TOO_MANY_RATIO && row->split_spinning > row->delay_switching;
    return is_far_too_many || !(lost < NOTABLE_LOSS * row->cpu_cores) ? lost : 0;
}

static double measured_loss(struct moment at)
{
    return (at.row->split_spinning + at.row->delay_switching) / at.row->cpu_cores;
}

bool rule_oversubscribed(const struct judged_job *job, const struct job_part *part,
                         struct finding *out)
{
    if (!delay_find(job, part, lost_to_crowding, out))
        return false;
    const struct figures *used = &part->usage.judged;
    double cores = fmax(floor(used->core_limit), 1);
    double loss = delay_mean(job, part, lost_to_crowding, measured_loss);
    buffer_printf(&out->evidence, "On average %s threads were ready to run on its %s core%s",
                  humanize_number(delay_mean(job, part, lost_to_crowding, own_runnable), 1).text,
                  humanize_number(used->core_limit, 2).text, used->core_limit == 1 ? "" : "s");
    const struct delay_place *place = delay_main_place(part, DELAY_run_queue);
    if (place)
        buffer_printf(&out->evidence, ", mostly those of %s", place->command);
    if (loss >= out->strength / 2) {
        buffer_printf(&out->evidence,
                      ". %.0f%% of their CPU time went to spinning and to switching between them.",
                      100 * loss);
    } else {
        buffer_printf(&out->evidence, ". They use a runtime that spins while it waits for a thread "
                                      "that has no core. That share could not be measured here.");
    }
    if ((double)used->ranks.count > used->cpu_limit)
        buffer_printf(&out->advice,
                      "Start no more ranks on a node than the %.0f core%s that it has.", cores,
                      cores == 1 ? "" : "s");
    else if (used->ranks.count)
        buffer_printf(&out->advice, "Divide the cores among the ranks: set OMP_NUM_THREADS=%.0f.",
                      fmax(floor(cores / (double)used->ranks.count), 1));
    else
        buffer_printf(&out->advice,
                      "Start no more busy threads in all than there are cores. Set "
                      "OMP_NUM_THREADS=%.0f%s. OPENBLAS_NUM_THREADS and MKL_NUM_THREADS override "
                      "it, so unset those.",
                      cores,
                      cores > 1 ? ", or OMP_NUM_THREADS=1 if the job starts a worker for each core"
                                : "");
    return true;
}

static double lost_to_stacking(struct moment at)
{
    /* A thread that spins for another on the same core only keeps that one from running. */
    return at.row->delay_stacked > 0
               ? at.row->delay_stacked + at.row->split_spinning * fminf(at.row->delay_stacked, 1)
               : at.row->delay_stacked;
}

bool rule_stacked_threads(const struct judged_job *job, const struct job_part *part,
                          struct finding *out)
{
    if (!delay_find(job, part, lost_to_stacking, out))
        return false;
    const struct delay_place *place = delay_main_place(part, DELAY_stacked);
    buffer_printf(&out->evidence, "Busy threads");
    if (place)
        buffer_printf(&out->evidence, " of %s", place->command);
    buffer_printf(&out->evidence, " were bound to the same core");
    if (place && *place->place)
        buffer_printf(&out->evidence, ", CPU %s,", place->place);
    buffer_printf(&out->evidence, " and queued for it while others of its %s cores were idle.",
                  humanize_number(part->usage.judged.core_limit, 2).text);
    buffer_printf(
        &out->advice,
        "Give each thread a core of its own, or bind none. Look for GOMP_CPU_AFFINITY, "
        "OMP_PLACES, KMP_AFFINITY, taskset and sched_setaffinity. For ranks with threads, "
        "use mpirun --bind-to none, or srun --cpus-per-task.");
    return true;
}

/* A thread that has just given the GIL up waits on another lock, for the next one to take it. */
static double lost_to_gil(struct moment at)
{
    return at.row->delay_gil >= MOST_OF_THE_LOCKS * at.row->split_locks ? at.row->split_locks
                                                                        : at.row->delay_gil * 0;
}

static double busy_cores(struct moment at)
{
    return at.row->cpu_cores;
}

static void state_turns(const struct judged_job *job, const struct job_part *part,
                        delay_cores *lost, struct buffer *out)
{
    buffer_printf(out, ", and the job used %s of its %s cores meanwhile.",
                  humanize_number(delay_mean(job, part, lost, busy_cores), 1).text,
                  humanize_number(part->usage.judged.core_limit, 2).text);
}

static void name_gil_culprit(const struct job_part *part, struct buffer *out)
{
    struct gil_culprit worst = {0};
    EACH (file, part->profiled)
        if ((*file)->gil_culprit.seconds > worst.seconds)
            worst = (*file)->gil_culprit;
    if (worst.thread)
        buffer_printf(out, " Of the time that the lock was held, %s had %.0f%%, most of all in %s.",
                      worst.thread, 100 * worst.share, worst.place);
}

/* Threads that take turns to drive a busy GPU, as PyTorch's two passes do, lose nothing by it. */
bool rule_gil_bound(const struct judged_job *job, const struct job_part *part, struct finding *out)
{
    if (gpu_does_the_work(job) || !delay_find(job, part, lost_to_gil, out))
        return false;
    const struct delay_place *place = delay_main_place(part, DELAY_gil);
    buffer_printf(&out->evidence, "The threads of %s waited for Python's global interpreter lock",
                  place ? place->command : "a Python program");
    state_turns(job, part, lost_to_gil, &out->evidence);
    name_gil_culprit(part, &out->evidence);
    buffer_printf(&out->advice,
                  "Only one thread can run Python code at a time. Use processes, as with "
                  "ProcessPoolExecutor(%.0f) in place of ThreadPoolExecutor; or move the loop into "
                  "numpy or numba; or use a free-threaded Python.",
                  fmax(floor(part->usage.judged.core_limit), 2));
    return true;
}

static double lost_to_locks(struct moment at)
{
    const struct signal_row *row = at.row;
    /* If the lock's holder mostly waits for storage or a peer, that wait is the cause. */
    double outside = row->split_storage + row->split_network;
    bool holder_waits = row->cpu_cores <= ONE_CORE_AT_MOST && outside > row->split_computing &&
                        outside + row->split_core_taken >= HOLDER_WAITS_AT_LEAST;
    if (lost_to_gil(at) > 0 || holder_waits || row->delay_still > 0)
        return 0;
    return not_below_zero(row->delay_locks - row->delay_gil);
}

static double share_in_kernel(struct moment at)
{
    const struct signal_row *row = at.row;
    return not_below_zero(row->delay_locks - row->split_locks - row->split_spinning) /
           row->delay_locks;
}

bool rule_lock_contention(const struct judged_job *job, const struct job_part *part,
                          struct finding *out)
{
    if (gpu_does_the_work(job) || !delay_find(job, part, lost_to_locks, out))
        return false;
    const struct delay_place *place = delay_main_place(part, DELAY_locks);
    /* A lock that changes hands so often also costs the program's own time, in cache misses. */
    out->speedup_is_floor =
        (place && place->wait == WAIT_spin_lock) ||
        delay_mean(job, part, lost_to_locks, share_in_kernel) >= HANDING_OVER_RATIO;
    bool is_of_file = place && place->wait == WAIT_file_lock;
    if (place && place->wait == WAIT_team) {
        buffer_printf(&out->evidence,
                      "The OpenMP threads of %s spun for %.0f%% of their time, waiting for each "
                      "other at locks or barriers.",
                      place->command, 100 * out->strength);
        buffer_printf(&out->advice,
                      "Use a reduction in place of a critical section, and do the work outside it. "
                      "If the threads' shares are uneven, try schedule(dynamic). If the loops are "
                      "short, make an outer one parallel.");
        return true;
    }
    if (place && place->wait == WAIT_spin_lock) {
        buffer_printf(&out->evidence,
                      "The threads of %s spun for %.0f%% of their time, waiting for each other at "
                      "locks, barriers or atomic updates.",
                      place->command, 100 * out->strength);
        buffer_printf(&out->advice,
                      "Do the work outside the lock, or give each thread data of its own. At a "
                      "barrier, even out the threads' shares, or give them more work between "
                      "barriers. More threads will not help.");
        return true;
    }
    buffer_printf(&out->evidence,
                  "Waiting for a lock%s and handing it over took %.0f%% of its %s time",
                  is_of_file ? " on a file" : "", 100 * out->strength,
                  is_of_file ? "processes'" : "threads'");
    delay_say_where(&out->evidence, part, DELAY_locks, "under");
    buffer_printf(&out->evidence, ".");
    buffer_printf(&out->advice,
                  is_of_file ? "Give each process a file of its own and merge them at the end, or "
                               "do the work before taking the lock."
                             : "Do the work outside the lock. Give each thread data of its own and "
                               "merge the results at the end, or take the lock once for a batch of "
                               "items. More threads will not help.");
    return true;
}

static double lost_to_others(struct moment at)
{
    /* Scaled, since a delay's share is of the time that other work left. */
    double taken = at.row->split_core_taken;
    return taken * (1 - taken / delay_wanted_cores(at));
}

bool rule_cores_taken(const struct judged_job *job, const struct job_part *part,
                      struct finding *out)
{
    /* A short burst of other work is no stage of the job. */
    if (!delay_find(job, part, lost_to_others, out) ||
        out->strength < rule_threshold(job, "time_ratio"))
        return false;
    buffer_printf(&out->evidence,
                  "Its threads were ready to run for %.0f%% of their time, while other work on the "
                  "node had their cores.",
                  100 * out->strength);
    buffer_printf(&out->advice,
                  rule_launcher(job)
                      ? "The cause is outside the recorded command. Look for other "
                        "steps of the job on the same cores, or tell the cluster's staff."
                      : "The cause is outside the job. Run it on a quieter node, or on "
                        "cores that nothing else uses.");
    return true;
}
