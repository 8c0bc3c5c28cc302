#include "collect/waits/demand.h"

#include <sched.h>
#include <string.h>

#include "base/array.h"
#include "base/number.h"
#include "collect/waits/burst.h"
#include "metric/storage_waits.h"

/* A thread that is held up for less of its time sets the pace, and others wait for its work. */
#define ALWAYS_GOING 0.85
/* Threads take turns if about one runs at any time. */
#define TURNS_LEAST_CORES 0.6
#define TURNS_MOST_CORES 1.35
#define TURNS_MOST_QUEUED 2
#define TURNS_MOST_OTHER_WAITS 0.3
/* Beside the busiest thread, one that runs less is a helper, such as a logger or a heartbeat. */
#define WORKER_RATIO 0.1
#define NETWORK_WORKER_RATIO 0.02
/* A thread that wants the GIL wakes every 5 ms to ask for it. */
#define GIL_TURNS_PER_SECOND 40
#define GIL_QUEUE_THREADS 0.4
/* With this many sleeps, their system calls explain the thread's time in the kernel. */
#define COSTLY_TURNS_PER_SECOND 100
#define SYNCS_PER_SECOND 5
#define FILES_PER_SECOND 20
#define BYTES_OF_SMALL_WAIT (256.0 * KIB)
#define BYTES_OF_SMALL_CALL 1024
/* Each call costs the kernel less than this, unless something else keeps it busy. */
#define SECONDS_OF_SMALL_CALL 12e-6
/* With the calls that put a thread to sleep and wake it. */
#define SECONDS_OF_SWITCH 5e-6
/* The most for a lock, with the tries that find it free again. */
#define SECONDS_OF_HANDOVER 20e-6
#define STREAMING_BYTES_PER_SECOND (50.0 * MIB)
#define SWAP_FAULTS_PER_SECOND 500
/* A lock that changes hands so often moves between the cores' caches at each try. That takes the
 * program at least this much of the time that the lock's calls take the kernel. */
#define LOCKING_RATIO 0.5
#define NOTABLE_SPINNING 0.15
#define CROWDED_RATIO 0.3
#define MOSTLY_YIELDS 0.8
#define NOTABLE_QUEUE 0.05
#define MOST_BOUND_THREADS 64

/* How some threads shared their time. */
struct teamwork {
    double running, queued, outside; /* `outside` is asleep for storage or a peer */
    double most_running, most_going, turns_per_second, yields_per_second;
    double usual_running, most_usual_running, most_usual_awake;
    size_t workers, read;
};

static double sighted_share(const struct thread *thread, enum wait_kind kind)
{
    return thread->sightings[kind] > 0 ? thread->sightings[kind] / thread_sighted(thread) : 0;
}

static void add_teamwork(struct teamwork *team, const struct teamwork *more)
{
    team->running += more->running;
    team->queued += more->queued;
    team->outside += more->outside;
    team->turns_per_second += more->turns_per_second;
    team->yields_per_second += more->yields_per_second;
    team->most_running = fmax(team->most_running, more->most_running);
    team->most_going = fmax(team->most_going, more->most_going);
    team->usual_running += more->usual_running;
    team->most_usual_running = fmax(team->most_usual_running, more->most_usual_running);
    team->most_usual_awake = fmax(team->most_usual_awake, more->most_usual_awake);
    team->read += more->read;
}

static struct teamwork teamwork_of(const struct thread *thread)
{
    double outside = 0;
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT && !thread->is_dormant; kind++)
        if (wait_kind_is_storage(kind) || kind == WAIT_socket)
            outside += thread_asleep(thread) * sighted_share(thread, kind);
    return (struct teamwork){.running = thread->running,
                             .queued = thread->queued,
                             .outside = outside,
                             .turns_per_second = thread->turns_per_second,
                             .yields_per_second = thread->yields ? thread->turns_per_second : 0,
                             .most_running = thread->running,
                             .most_going = thread->running + thread->queued + outside,
                             .usual_running = thread->usual_running,
                             .most_usual_running = thread->usual_running,
                             .most_usual_awake = thread->usual_awake,
                             .read = thread->read_ns != 0};
}

static bool is_worker(const struct teamwork *team, const struct thread *thread)
{
    return thread->usual_running > 0 &&
           thread->usual_running >= WORKER_RATIO * team->most_usual_running;
}

static void count_workers(struct teamwork *team, const struct watched_process *watched)
{
    EACH (thread, watched->threads)
        team->workers += is_worker(team, thread);
}

static bool takes_turns(const struct teamwork *team, double running)
{
    bool none_sets_pace =
        team->most_going < ALWAYS_GOING ||
        (team->most_usual_awake < ALWAYS_GOING && team->usual_running <= TURNS_MOST_CORES);
    return team->workers >= 2 && running + team->queued >= TURNS_LEAST_CORES &&
           running <= TURNS_MOST_CORES && team->queued <= TURNS_MOST_QUEUED && none_sets_pace &&
           team->outside < TURNS_MOST_OTHER_WAITS;
}

/* One process, as its threads are judged. */
struct judged {
    const struct watched_process *watched;
    struct teamwork team;
    const struct teamwork *job;
    struct sockets *sockets;
    double scale; /* for the threads that have not been read yet */
    bool takes_turns, has_small_calls, is_in_cell;
};

static bool has_small_calls(const struct process_rates *rates)
{
    double calls = 0;
    if (rates->read_chars <= BYTES_OF_SMALL_CALL * rates->read_calls)
        calls += rates->read_calls;
    if (rates->written_chars <= BYTES_OF_SMALL_CALL * rates->write_calls)
        calls += rates->write_calls;
    return calls > (rates->read_calls + rates->write_calls) / 2;
}

/* A sync after much data, or opening and closing a large file, waits for the disk's speed and not
 * for being called too often. */
static bool waits_often(const struct judged *judged, const struct thread *thread,
                        double least_per_second)
{
    const struct process_rates *rates = &judged->watched->rates;
    return thread->turns_per_second >= least_per_second &&
           fmax(rates->written_chars, rates->stored_bytes) <
               BYTES_OF_SMALL_WAIT * thread->turns_per_second;
}

/* A server that waits for its clients has no work. */
static bool waits_for_peer(const struct judged *judged, const struct thread *thread, bool polls)
{
    const struct process *process = judged->watched->process;
    if (thread->is_dormant || thread->running < NETWORK_WORKER_RATIO * judged->job->most_running)
        return false;
    struct connection_use use = sockets_use_of(judged->sockets, process->pid);
    bool is_client = !use.listens || ((process->rank.number >= 0 || use.only_calls) && !polls) ||
                     (judged->is_in_cell && thread->tid == process->pid);
    return is_client && (!polls || (use.is_connected && use.has_traffic));
}

/* DELAY_COUNT if the thread then has no work. */
static enum delay_cause cause_of(const struct judged *judged, const struct thread *thread,
                                 enum wait_kind kind)
{
    /* One that did not even wake has handed its work over, as a thread that joins the others. */
    bool works = is_worker(&judged->team, thread) && !thread->is_dormant;
    switch (kind) {
    case WAIT_storage:
        return judged->has_small_calls ? DELAY_small_calls
               : burst_saw_files_change(judged->watched) &&
                       judged->watched->rates.stored_bytes < STREAMING_BYTES_PER_SECOND
                   ? DELAY_files
                   : DELAY_storage;
    case WAIT_sync:
        return waits_often(judged, thread, SYNCS_PER_SECOND) &&
                       judged->watched->rates.write_calls + judged->watched->rates.stored_bytes > 0
                   ? DELAY_sync
                   : DELAY_storage;
    case WAIT_files:
        return waits_often(judged, thread, FILES_PER_SECOND) ? DELAY_files : DELAY_storage;
    case WAIT_page:
        return DELAY_paging;
    case WAIT_socket:
    case WAIT_poll:
        return waits_for_peer(judged, thread, kind == WAIT_poll) ? DELAY_network : DELAY_COUNT;
    case WAIT_mutex:
    case WAIT_file_lock:
        return DELAY_locks;
    case WAIT_timer:
        return judged->watched->is_locked_out && !thread->is_dormant ? DELAY_locks : DELAY_COUNT;
    case WAIT_timed_condition:
        if (judged->watched->language == LANGUAGE_PYTHON && works && judged->team.workers >= 2 &&
            judged->watched->rates.cpu + judged->team.queued >= TURNS_LEAST_CORES &&
            thread->turns_per_second >= GIL_TURNS_PER_SECOND * thread_asleep(thread))
            return DELAY_gil;
        return judged->takes_turns && works ? DELAY_locks : DELAY_COUNT;
    case WAIT_condition:
        return judged->takes_turns && works ? DELAY_locks : DELAY_COUNT;
    default:
        return DELAY_COUNT;
    }
}

static enum delay_cause wider_cause(enum delay_cause cause)
{
    return cause == DELAY_gil ? DELAY_locks
           : cause == DELAY_sync || cause == DELAY_files || cause == DELAY_small_calls ||
                   cause == DELAY_paging
               ? DELAY_storage
               : cause;
}

static void note_site(struct demand *demand, enum delay_cause cause, struct demand_site site)
{
    if (site.cores > demand->sites[cause].cores)
        demand->sites[cause] = site;
}

static void add_asleep(struct demand *demand, enum delay_cause cause, struct demand_site site)
{
    demand->asleep[cause] += site.cores;
    note_site(demand, cause, site);
    if (wider_cause(cause) == cause)
        return;
    demand->asleep[wider_cause(cause)] += site.cores;
    if (wider_cause(cause) == DELAY_storage)
        note_site(demand, DELAY_storage, site);
}

/* Returns the part of the process's time in the kernel that the thread's sleeps explain. */
static double add_thread(struct demand *demand, const struct judged *judged,
                         const struct thread *thread)
{
    const struct watched_process *watched = judged->watched;
    double asleep = thread_asleep(thread) * judged->scale, explained = 0;
    if (!thread->is_dormant && thread->running >= WORKER_RATIO * judged->job->most_running) {
        double unseen = thread_sighted(thread) > 0 ? sighted_share(thread, WAIT_unknown) : 1;
        if (watched->rates.stored_bytes > MIB)
            add_asleep(demand, DELAY_storage,
                       (struct demand_site){watched, thread->tid, WAIT_storage, asleep * unseen});
        else if (thread->read_ns)
            demand->unknown += asleep * unseen;
    }
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        double share = sighted_share(thread, kind);
        enum delay_cause cause = share > 0 ? cause_of(judged, thread, kind) : DELAY_COUNT;
        if (cause == DELAY_COUNT)
            continue;
        enum wait_kind wait = kind == WAIT_timer ? WAIT_file_lock : kind;
        add_asleep(demand, cause, (struct demand_site){watched, thread->tid, wait, asleep * share});
        /* A pool that opens file after file also hands a lock over for each. */
        bool is_lock = cause == DELAY_locks && !burst_saw_files_change(watched);
        if (thread->turns_per_second >= COSTLY_TURNS_PER_SECOND && watched->rates.cpu > 0 &&
            (cause == DELAY_sync || is_lock || cause == DELAY_paging || cause == DELAY_network)) {
            double cores = watched->rates.system / watched->rates.cpu * thread->running *
                           judged->scale * share;
            /* Go's threads park that often, whatever else they do in the kernel. */
            if (is_lock)
                cores = fmin(cores, thread->turns_per_second * judged->scale * SECONDS_OF_HANDOVER);
            demand->in_kernel[cause] += cores;
            note_site(demand, cause, (struct demand_site){watched, thread->tid, wait, cores});
            explained += cores;
        }
    }
    return explained;
}

/* Calls that never sleep are seen only by the samples of spinning. A contended lock is often free
 * again by the time that its waiter is in the kernel. Returns the part of `cores` that they
 * explain.
 */
static double add_sampled_calls(struct demand *demand, const struct judged *judged, double cores)
{
    const struct watched_process *watched = judged->watched;
    const struct spin_ratios *ratios = &watched->process->spin.ratios;
    /* With more threads than cores, a wait is for one that has none. */
    bool is_crowded = judged->team.queued * judged->scale > CROWDED_RATIO * watched->rates.cpu;
    double at_files = ratios->lookup_calls * cores;
    double at_locks = judged->team.workers >= 2 && !is_crowded ? ratios->lock_calls * cores : 0;
    demand->in_kernel[DELAY_files] += at_files;
    demand->in_kernel[DELAY_locks] +=
        at_locks + fmin(LOCKING_RATIO * at_locks, watched->rates.cpu - watched->rates.system);
    note_site(demand, DELAY_files,
              (struct demand_site){watched, watched->pid, WAIT_files, at_files});
    note_site(demand, DELAY_locks,
              (struct demand_site){watched, watched->pid, WAIT_mutex, at_locks});
    return at_files + at_locks;
}

/* A thread that wakes a peer can lose its core to it just as often, but then the peer sleeps. */
static bool only_yields(const struct judged *judged)
{
    const struct process_rates *rates = &judged->watched->rates;
    double yields = judged->team.yields_per_second;
    return judged->job->yields_per_second > MOSTLY_YIELDS * judged->job->turns_per_second &&
           rates->read_calls + rates->write_calls < (1 - MOSTLY_YIELDS) * yields &&
           !sockets_use_of(judged->sockets, judged->watched->pid).has_traffic;
}

static void add_kernel_time(struct demand *demand, const struct judged *judged, double cores)
{
    const struct watched_process *watched = judged->watched;
    bool swaps = watched->process->memory.swap_bytes &&
                 watched->rates.major_faults >= SWAP_FAULTS_PER_SECOND;
    double calls_cost =
        (watched->rates.read_calls + watched->rates.write_calls) * SECONDS_OF_SMALL_CALL;
    enum delay_cause cause = swaps                                            ? DELAY_paging
                             : burst_saw_files_change(watched)                ? DELAY_files
                             : judged->has_small_calls && calls_cost >= cores ? DELAY_small_calls
                                                                              : DELAY_COUNT;
    if (cause == DELAY_files || cause == DELAY_COUNT)
        cores -= (watched->rates.read_chars + watched->rates.written_chars) * SECONDS_OF_BYTE;
    if (cause == DELAY_COUNT && cores > 0)
        cores -= add_sampled_calls(demand, judged, cores);
    if (cause == DELAY_COUNT)
        *(only_yields(judged) ? &demand->yielding : &demand->in_kernel[DELAY_switching]) +=
            fmin(not_below_zero(cores),
                 judged->team.turns_per_second * judged->scale * SECONDS_OF_SWITCH);
    if (cause == DELAY_COUNT || cores <= 0)
        return;
    demand->in_kernel[cause] += cores;
    note_site(demand, cause, (struct demand_site){watched, watched->pid, WAIT_running, cores});
}

/* In a serial stage OpenMP's other threads spin, but never the first. With more threads than cores
 * they spin for one that has no core. */
static void add_spinning(struct demand *demand, const struct watched_process *watched,
                         double queued)
{
    bool is_own = watched->process->spin.ratios.all_spin_alike;
    if ((!is_own && watched->process->spin.ratios.first_thread < NOTABLE_SPINNING) ||
        queued > CROWDED_RATIO * watched->rates.cpu)
        return;
    double cores = fmin(watched->rates.spin.spinning, watched->rates.cpu) *
                   (1 - watched->process->spin.ratios.messages);
    demand->spinning_for_locks += cores;
    note_site(
        demand, DELAY_locks,
        (struct demand_site){watched, watched->pid, is_own ? WAIT_spin_lock : WAIT_team, cores});
}

static void add_process(struct demand *demand, struct judged judged, bool job_takes_turns)
{
    const struct watched_process *watched = judged.watched;
    count_workers(&judged.team, watched);
    double unread_ratio =
        (double)watched->threads.count / (double)(judged.team.read + !judged.team.read);
    judged.scale = judged.team.running > 0
                       ? fmin(watched->rates.cpu / judged.team.running, fmax(unread_ratio, 1))
                       : 1;
    /* A rank that blocks on a condition waits for another rank's message. */
    judged.takes_turns = watched->process->rank.number < 0 &&
                         !watched->process->spin.ratios.are_go_locks_free &&
                         (job_takes_turns || takes_turns(&judged.team, watched->rates.cpu));
    judged.has_small_calls = has_small_calls(&watched->rates);
    demand->running += judged.team.running * judged.scale;
    demand->queued += judged.team.queued * judged.scale;
    note_site(demand, DELAY_run_queue,
              (struct demand_site){watched, watched->pid, WAIT_running,
                                   judged.team.queued * judged.scale});
    demand->system += watched->rates.system;
    add_spinning(demand, watched, judged.team.queued * judged.scale);
    double in_kernel = watched->rates.system;
    double gil_before = demand->asleep[DELAY_gil], locks_before = demand->asleep[DELAY_locks];
    EACH (thread, watched->threads)
        in_kernel -= add_thread(demand, &judged, thread);
    /* While threads queue for the GIL, one that got another lock, such as a queue's, would only
     * join them. */
    if (demand->asleep[DELAY_gil] - gil_before >= GIL_QUEUE_THREADS)
        demand->asleep[DELAY_gil] = gil_before + demand->asleep[DELAY_locks] - locks_before;
    add_kernel_time(demand, &judged, in_kernel);
}

/* The threads that may run on the same few cores. */
struct binding {
    cpu_set_t cores;
    double running, queued;
    struct demand_site site;
};

static void add_stacked(struct demand *demand, const struct threads *threads,
                        const struct limits *limits)
{
    ARRAY(struct binding) bindings = {0};
    size_t asked = 0;
    cpu_set_t cores;
    EACH_WATCHED (watched, threads) {
        EACH (thread, watched->threads) {
            if (thread->queued < NOTABLE_QUEUE || asked++ >= MOST_BOUND_THREADS ||
                sched_getaffinity(thread->tid, sizeof cores, &cores) != 0 ||
                (CPU_COUNT(&cores) >= limits->cpus && CPU_COUNT(&cores) > 1))
                continue;
            struct binding *binding = ARRAY_FIND(each, bindings, CPU_EQUAL(&each->cores, &cores));
            if (!binding)
                *(binding = ARRAY_ADD(bindings)) =
                    (struct binding){cores, 0, 0, {watched, thread->tid, WAIT_running, 0}};
            binding->running += thread->running;
            binding->queued += thread->queued;
        }
    }
    EACH (binding, bindings) {
        double count = CPU_COUNT(&binding->cores);
        /* Otherwise it is other work that fills those cores. */
        if (binding->running < TURNS_LEAST_CORES * count)
            continue;
        binding->site.cores = not_below_zero(binding->running + binding->queued - count);
        demand->stacked += binding->site.cores;
        if (binding->site.cores > demand->sites[DELAY_stacked].cores)
            for (demand->stacked_core = 0; !CPU_ISSET(demand->stacked_core, &binding->cores);)
                demand->stacked_core++;
        note_site(demand, DELAY_stacked, binding->site);
    }
    free(bindings.items);
}

struct demand demand_measure(const struct threads *threads, struct sockets *sockets,
                             const struct limits *limits, double most_cores, bool is_in_cell)
{
    struct demand demand = {0};
    struct teamwork job = {0};
    ARRAY(struct judged) processes = {0};
    EACH_WATCHED (watched, threads) {
        struct judged *judged = ARRAY_ADD(processes);
        *judged = (struct judged){
            .watched = watched, .job = &job, .sockets = sockets, .is_in_cell = is_in_cell};
        EACH (thread, watched->threads) {
            struct teamwork own = teamwork_of(thread);
            add_teamwork(&judged->team, &own);
        }
        add_teamwork(&job, &judged->team);
    }
    EACH_WATCHED (watched, threads)
        count_workers(&job, watched);
    bool job_takes_turns = takes_turns(&job, job.running);
    EACH (judged, processes)
        add_process(&demand, *judged, job_takes_turns);
    free(processes.items);
    /* Under another root, the ids are not those of this machine's threads. */
    if (demand.queued >= NOTABLE_QUEUE && most_cores > 1 && !*threads->source.root)
        add_stacked(&demand, threads, limits);
    return demand;
}
