#include "collect/spin/target.h"

#include <errno.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define ACTIVE_CORES 0.02
/* Loading a library maps at least this much of it. */
#define LIBRARY_BYTES (64 * KIB)
#define SHORTEST_MAP_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_MAP_PAUSE_NS (10 * NS_PER_SECOND)
/* The process cannot change its mappings while we read them. */
#define MAP_PAUSE_PER_READING 2000
#define MOST_THREAD_READINGS 64
/* Listing so many costs more than the readings, which take several passes to go round. */
#define MANY_THREADS 256
#define THREADS_PER_CORE_OF_SLEEPERS 64
#define LISTING_OF_MANY_NS (5 * NS_PER_SECOND)
/* A thread with less than this share of the busiest one's CPU time is not worth samples. */
#define BUSY_SHARE (1.0 / 32)
#define SWITCH_DECAY 0.8
#define NEARLY_ALL 0.85
#define STILL_PASSES_BEFORE_PAUSE 3
/* A pool's threads are busy in turns with the first. */
#define STAYS_BUSY_NS (10 * NS_PER_SECOND)
#define NOTABLE_SYSTEM_RATIO 0.15
/* A thread that spins for another is about as busy as that one. */
#define PEER_SHARE 0.25
#define NOTABLE_WAITS 0.05
#define NOTABLE_SPINNING 0.15
#define CALLS_DECAY 0.6
/* Most programs have no such waits, so each pass that finds none adds to the pause. */
#define FREE_PASSES 2
#define PAUSE_PER_PASS_IN_VAIN_NS (4 * NS_PER_SECOND)
#define LONGEST_PAUSE_IN_VAIN_NS (30 * NS_PER_SECOND)
/* The kernel's share of a second's CPU time is known to about a third of this. */
#define NOTABLE_CHANGE_OF_RATIO 0.15

bool spin_target_needs_map(const struct spin_target *target)
{
    if (target->cores < ACTIVE_CORES || !target->stack_address)
        return false;
    bool has_changed = llabs(target->file_bytes - target->mapped_file_bytes) >= LIBRARY_BYTES ||
                       target->may_be_parallel > target->was_parallel;
    return target->stack_address != target->mapped_stack_address ||
           (has_changed && target->cpu_ns - target->mapped_cpu_ns >= target->map_pause_ns);
}

static double other_system_ratio(const struct spin_target *target)
{
    return target->other_system_cores / fmax(target->cores, ACTIVE_CORES);
}

/* One thread can wait only in the kernel, so a new stage that waits shows in its time there. */
static bool is_unchanged_thread(const struct spin_target *target)
{
    return target->has_one_thread && fabs(other_system_ratio(target) -
                                          target->sampled_system_ratio) < NOTABLE_CHANGE_OF_RATIO;
}

/* They are costly to read, and a pool that spins would keep far more cores busy. */
static bool has_many_sleepers(const struct spin_target *target)
{
    return target->threads.count >= MANY_THREADS &&
           target->cores * THREADS_PER_CORE_OF_SLEEPERS < (double)target->threads.count &&
           !target->map.has[CODE_MPI] && !target->map.has[CODE_NCCL];
}

bool spin_target_needs_samples(const struct spin_target *target, int64_t now_ns)
{
    if (target->cores < ACTIVE_CORES)
        return false;
    bool has_runtime = code_map_has_runtime(&target->map);
    if (has_runtime && !has_many_sleepers(target))
        return now_ns >= target->due_ns;
    int64_t pause_ns =
        at_least_zero(target->passes_in_vain + 1 - FREE_PASSES) * PAUSE_PER_PASS_IN_VAIN_NS;
    if (pause_ns && is_unchanged_thread(target))
        pause_ns = LONGEST_PAUSE_IN_VAIN_NS;
    return (has_runtime || target->may_hide_waits) &&
           now_ns >= target->due_ns + min64(pause_ns, LONGEST_PAUSE_IN_VAIN_NS);
}

static bool is_busy_in_kernel(const struct spin_target *target)
{
    return target->other_system_cores >= NOTABLE_SYSTEM_RATIO * target->cores;
}

void spin_target_note_suspicion(struct spin_target *target, int64_t threads)
{
    /* A pass samples a few threads, which say little of so many, and listing them is costly. */
    target->may_hide_waits = threads < MANY_THREADS && (threads > 1 || is_busy_in_kernel(target));
    target->has_one_thread = threads == 1;
    if (!target->may_hide_waits && !code_map_has_runtime(&target->map))
        target->ratios = (struct spin_ratios){.is_known = target->ratios.is_known};
}

int spin_target_open_memory(struct spin_target *target)
{
    if (target->is_memory_hidden)
        return -1;
    int fd = file_open("/proc/%d/mem", target->memory_pid);
    /* Yama logs each refusal. */
    target->is_memory_hidden = fd < 0 && (errno == EPERM || errno == EACCES);
    return fd;
}

void spin_target_look_at_go_locks(struct spin_target *target)
{
    if (!target->map.go_waiters.end)
        return;
    int memory_fd = spin_target_open_memory(target);
    go_locks_look(&target->go_locks, memory_fd, target->map.go_waiters);
    file_close(&memory_fd);
}

void spin_target_read_map(struct spin_target *target, code_files *files, const char *root)
{
    size_t known_files = files->count;
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    code_map_read(&target->map, files, root, target->memory_pid, target->may_be_parallel);
    int64_t reading_ns =
        files->count > known_files ? 0 : clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    if (target->stack_address != target->mapped_stack_address) {
        target->map_pause_ns = target->first_sampled_ns = target->due_ns = 0;
        target->passes_in_vain = 0;
        target->go_locks = (struct go_locks){0};
        reading_ns = 0; /* a program that has just started has more to load */
    }
    target->map_pause_ns =
        max64(min64(2 * target->map_pause_ns + SHORTEST_MAP_PAUSE_NS, LONGEST_MAP_PAUSE_NS),
              reading_ns * MAP_PAUSE_PER_READING);
    target->mapped_stack_address = target->stack_address;
    target->mapped_file_bytes = target->file_bytes;
    target->mapped_cpu_ns = target->cpu_ns;
    target->was_parallel = target->may_be_parallel;
    if (!code_map_has_runtime(&target->map) && !target->may_hide_waits)
        target->ratios = (struct spin_ratios){.is_known = true};
}

static int by_id(const void *left, const void *right)
{
    return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

static void list_threads(struct spin_target *target, const char *root)
{
    pid_list ids = proc_list_pids(root, target->pid);
    __typeof__(target->threads) known = target->threads;
    ARRAY_SORT(ids, by_id);
    target->threads = (__typeof__(known)){0};
    EACH (id, ids) {
        size_t i = ARRAY_FIRST_WHERE(thread, known, thread->id >= *id);
        *ARRAY_ADD(target->threads) =
            i < known.count && known.items[i].id == *id
                ? known.items[i]
                : (struct spin_thread){.id = *id, .read_ns = target->start_ns};
    }
    free(known.items);
    free(ids.items);
}

/* False if it has not run since the reading before, which `thread` still holds. */
static bool read_schedstat(const struct spin_target *target, const struct spin_thread *thread,
                           const char *root, int64_t *cpu_ns, int64_t *switches)
{
    struct buffer content = {0};
    int64_t waiting_ns;
    file_read_piece(&content, "%s/proc/%d/task/%d/schedstat", root, target->pid, thread->id);
    struct text numbers = buffer_text(&content);
    bool has_run = text_integer(&numbers, cpu_ns) && text_integer(&numbers, &waiting_ns) &&
                   text_integer(&numbers, switches) && *cpu_ns > thread->cpu_ns;
    buffer_free(&content);
    return has_run;
}

static double switch_rate(const struct spin_thread *thread, int64_t cpu_ns, int64_t switches)
{
    return 1e9 * (double)(switches - thread->switches) / (double)(cpu_ns - thread->cpu_ns);
}

static void read_thread(const struct spin_target *target, struct spin_thread *thread,
                        const char *root, int64_t now_ns)
{
    int64_t cpu_ns, switches;
    thread->cores = 0;
    if (read_schedstat(target, thread, root, &cpu_ns, &switches)) {
        thread->cores =
            fmin((double)(cpu_ns - thread->cpu_ns) / (double)max64(now_ns - thread->read_ns, 1), 1);
        /* One that has switched often of late may well do so again during its samples. */
        thread->switches_per_second =
            fmax(switch_rate(thread, cpu_ns, switches), thread->switches_per_second * SWITCH_DECAY);
        thread->cpu_ns = cpu_ns;
        thread->switches = switches;
    }
    thread->read_ns = now_ns;
}

void spin_target_recount_switches(const struct spin_target *target, struct spin_thread *thread,
                                  const char *root)
{
    int64_t cpu_ns, switches;
    if (read_schedstat(target, thread, root, &cpu_ns, &switches))
        thread->switches_per_second = switch_rate(thread, cpu_ns, switches);
}

static double busiest_cores(const struct spin_target *target)
{
    double cores = 0;
    EACH (thread, target->threads)
        cores = fmax(cores, thread->cores);
    return cores;
}

size_t spin_target_read_threads(struct spin_target *target, const char *root)
{
    int64_t now_ns = clock_read_ns(CLOCK_BOOTTIME);
    target->sampled_system_ratio = other_system_ratio(target);
    if (target->threads.count < MANY_THREADS || now_ns - target->listed_ns >= LISTING_OF_MANY_NS) {
        list_threads(target, root);
        target->listed_ns = now_ns;
    }
    size_t count = (size_t)min64((int64_t)target->threads.count, MOST_THREAD_READINGS);
    for (size_t i = 0; i < count; i++)
        read_thread(target, &target->threads.items[target->next_thread++ % target->threads.count],
                    root, now_ns);
    double least_cores = busiest_cores(target) * BUSY_SHARE;
    EACH (thread, target->threads) {
        if (thread->cores > least_cores) {
            thread->busy_ns = now_ns;
            thread->busy_cores = fmax(thread->cores, thread->busy_cores / 2);
        } else {
            thread->found = (struct spin_amounts){0};
            if (now_ns - thread->busy_ns > STAYS_BUSY_NS)
                thread->busy_cores = 0;
        }
    }
    return count;
}

bool spin_target_is_worth_samples(const struct spin_target *target)
{
    double least_cores = busiest_cores(target) * PEER_SHARE;
    size_t peers = 0;
    EACH (thread, target->threads)
        peers += thread->cores > least_cores;
    return target->map.has[CODE_MPI] || peers >= 2 || is_busy_in_kernel(target) ||
           (code_map_has_runtime(&target->map) &&
            ARRAY_FIND(thread, target->threads,
                       thread->busy_cores > 0 && thread->id != target->pid));
}

static double ratio_of(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* If some thread does not spin, the others only wait for its work, as a pool does. */
static bool all_spin_alike(const struct spin_target *target)
{
    double least_cores = busiest_cores(target) * PEER_SHARE;
    size_t spinners = 0;
    EACH (thread, target->threads) {
        const struct spin_amounts *found = &thread->found;
        double own = fmax(found->by_runtime[CODE_OWN], found->spinning_system);
        if (thread->cores <= least_cores || found->user + found->system == 0)
            continue;
        if (found->by_runtime[CODE_OWN] == 0 ||
            own < NOTABLE_SPINNING * (found->user + found->system))
            return false;
        spinners++;
    }
    return spinners >= 2;
}

static void estimate_calls(struct spin_target *target, const struct spin_amounts *sum)
{
    double in_all_calls = 0;
    target->in_kernel = CALLS_DECAY * target->in_kernel + sum->system;
    for (enum call_kind kind = 0; kind < CALL_KIND_COUNT; kind++)
        in_all_calls += target->in_calls[kind] =
            CALLS_DECAY * target->in_calls[kind] + sum->in_calls[kind];
    double whole = fmax(in_all_calls, target->in_kernel);
    if (target->other_system_cores > 0)
        target->ratios.system =
            fmax(target->ratios.system, fmin(ratio_of(target->in_calls[CALL_KIND_YIELD], whole),
                                             target->other_system_cores / target->system_cores));
    if (!is_busy_in_kernel(target))
        return;
    target->ratios.lock_calls = ratio_of(target->in_calls[CALL_KIND_LOCK], whole);
    target->ratios.lookup_calls = ratio_of(target->in_calls[CALL_KIND_LOOKUP], whole);
}

void spin_target_estimate(struct spin_target *target)
{
    struct spin_amounts sum = {0};
    EACH (thread, target->threads) {
        sum.shows_progress |= thread->found.shows_progress;
        sum.user += thread->found.user;
        sum.system += thread->found.system;
        sum.spinning_user += thread->found.spinning_user;
        sum.spinning_system += thread->found.spinning_system;
        for (enum code_kind kind = 0; kind < CODE_RUNTIMES; kind++)
            sum.by_runtime[kind] += thread->found.by_runtime[kind];
        for (enum call_kind kind = 0; kind < CALL_KIND_COUNT; kind++)
            sum.in_calls[kind] += thread->found.in_calls[kind];
    }
    if (sum.user + sum.system == 0)
        return;
    enum code_kind most = CODE_WORK;
    for (enum code_kind kind = 0; kind < CODE_RUNTIMES; kind++) {
        target->by_runtime[kind] += sum.by_runtime[kind];
        if (target->by_runtime[kind] > target->by_runtime[most])
            most = kind;
    }
    /* An estimate that stands through a pause needs more evidence. */
    bool pauses = target->due_ns - target->noted_ns > NS_PER_SECOND;
    /* Threads that lack cores spin in loops of their own for nearly all the time, and go on. */
    sum.shows_progress |=
        sum.by_runtime[CODE_OWN] > (sum.user + sum.system) / 2 || most == CODE_OWN;
    target->still_passes = sum.shows_progress ? 0 : target->still_passes + 1;
    /* A stray sample must not keep a job that has hung from spinning all the time. */
    bool is_still =
        sum.spinning_user + sum.spinning_system >= NEARLY_ALL * (sum.user + sum.system) &&
        target->still_passes >= (pauses ? STILL_PASSES_BEFORE_PAUSE : 1);
    double messages = sum.by_runtime[CODE_MPI] + sum.by_runtime[CODE_NCCL];
    double threads =
        sum.by_runtime[CODE_OPENMP] + sum.by_runtime[CODE_BLAS] + sum.by_runtime[CODE_OWN];
    target->ratios =
        (struct spin_ratios){.is_known = true,
                             .user = is_still ? 1 : ratio_of(sum.spinning_user, sum.user),
                             .system = is_still ? 1 : ratio_of(sum.spinning_system, sum.system),
                             .is_still = is_still,
                             .messages = ratio_of(messages, messages + threads),
                             .all_spin_alike = all_spin_alike(target),
                             .runtime = (enum spin_runtime)most};
    estimate_calls(target, &sum);
    const struct spin_ratios *ratios = &target->ratios;
    double in_calls = (ratios->system + ratios->lock_calls + ratios->lookup_calls) * sum.system;
    if (sum.spinning_user + in_calls >= NOTABLE_WAITS * (sum.user + sum.system))
        target->passes_in_vain = 0;
    EACH (thread, target->threads) {
        if (thread->id == target->pid && thread->found.has_moments) {
            target->ratios.moments_ns = thread->sampled_ns;
            target->ratios.message_moments = thread->found.message_moments;
        }
        if (thread->id == target->pid)
            target->ratios.first_thread = ratio_of(thread->found.by_runtime[CODE_OPENMP],
                                                   thread->found.user + thread->found.system);
    }
}

/* Without MPI, a thread spins for another one, so the busiest works whenever it runs alone. */
void spin_target_give_up(struct spin_target *target)
{
    target->ratios = (struct spin_ratios){.is_known = true};
    if (!code_map_has_runtime(&target->map))
        return;
    double cores = 0;
    EACH (thread, target->threads)
        cores += thread->cores;
    double ratio = fmin(ratio_of(2 * (cores - busiest_cores(target)), cores), 1);
    enum code_kind kind = CODE_MPI;
    while (kind < CODE_BLAS && !target->map.has[kind])
        kind++;
    target->ratios = (struct spin_ratios){.is_known = true,
                                          .undetermined = kind == CODE_MPI ? 1 : ratio,
                                          .runtime = (enum spin_runtime)kind};
}

void spin_target_free(struct spin_target *target)
{
    free(target->map.regions.items);
    free(target->threads.items);
    free(target);
}
