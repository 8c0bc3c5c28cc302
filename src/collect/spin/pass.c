#include "collect/spin/pass.h"

#include <errno.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash_table.h"
#include "base/number.h"
#include "collect/counters/perf.h"
#include "collect/spin/burst.h"

#define MOST_MAPS 32
#define LEAST_BURSTS 4
#define MOST_BURSTS 32
#define BURSTS_PER_CORE 2
#define THREAD_READINGS_PER_BURST 32
/* With a timer on it, each switch of a thread takes a few microseconds longer. A thread that
 * switches more often than this in a second of CPU time is sampled for less than a whole pass. */
#define CALM_SWITCHES_PER_SECOND 1000
/* No long copy fits between so many switches, so such a thread's time in the kernel is yields. */
#define YIELDER_SWITCHES_PER_SECOND 50000
#define RECOUNT_NS (20 * NS_PER_MS)
#define SHORTEST_PERIOD_NS (100 * NS_PER_US)
#define SHORTEST_BURST_NS (2 * NS_PER_MS)
/* A thread can become much busier during its burst. */
#define LEAST_EXPECTED_CORES 0.1
/* A process is sampled in every pass at first. Later it gets pauses of random length, so that
 * they cannot fall in step with the program. */
#define WITHOUT_PAUSES_NS (30 * NS_PER_SECOND)
#define SHORTEST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_SECOND)
#define AGE_PER_PAUSE 10

struct choice {
    struct spin_target *target;
    struct spin_thread *thread;
    struct burst burst;
    bool is_first, is_running;
};

typedef ARRAY(struct choice) choices;
typedef ARRAY(struct spin_target *) target_list;

static int by_due_time(const void *left, const void *right)
{
    struct spin_target *const *a = left, *const *b = right;
    return COMPARE((*a)->due_ns, (*b)->due_ns);
}

static target_list find_due_targets(struct spin_state *state, int64_t now_ns)
{
    target_list due = {0};
    size_t maps = 0;
    for (struct spin_target *target = state->targets; target; target = target->hh.next) {
        if (spin_target_needs_map(target) && maps++ < MOST_MAPS)
            spin_target_read_map(target, &state->files, state->root);
        if (spin_target_needs_samples(target, now_ns))
            *ARRAY_ADD(due) = target;
    }
    ARRAY_SORT(due, by_due_time);
    return due;
}

static bool may_sample(struct spin_state *state)
{
    if (!state->is_off && state->prepared_fd < 0)
        state->prepared_fd = burst_prepare(&state->sees_kernel, &state->failure);
    state->is_off = state->prepared_fd < 0;
    return !state->is_off;
}

static void choose_threads(struct spin_target *target, size_t count, int64_t now_ns, choices *out)
{
    for (; count > 0 && out->count < MOST_BURSTS; count--) {
        struct spin_thread *stalest = NULL;
        EACH (thread, target->threads)
            if (thread->busy_cores > 0 &&
                thread->sampled_ns < (stalest ? stalest->sampled_ns : now_ns))
                stalest = thread;
        if (!stalest)
            return;
        *ARRAY_ADD(*out) = (struct choice){target, stalest, .is_first = !stalest->sampled_ns};
        stalest->sampled_ns = now_ns;
    }
}

static void set_due_time(struct spin_target *target, int64_t now_ns, double chance)
{
    if (!target->first_sampled_ns)
        target->first_sampled_ns = now_ns;
    int64_t age_ns = at_least_zero(now_ns - target->first_sampled_ns - WITHOUT_PAUSES_NS);
    target->due_ns = now_ns + SHORTEST_PAUSE_NS +
                     (int64_t)(chance * (double)min64(age_ns / AGE_PER_PAUSE, LONGEST_PAUSE_NS));
    /* It counts as a pass in vain, until its samples show otherwise. */
    target->passes_in_vain++;
}

/* The number of bursts follows the job's busy cores, so that their cost is a fixed share. */
static choices choose(struct spin_state *state)
{
    int64_t now_ns = clock_read_ns(CLOCK_BOOTTIME);
    target_list due = find_due_targets(state, now_ns);
    double cores = 0, chance = erand48(state->seed);
    EACH (target, due)
        cores += (*target)->cores;
    size_t bursts = (size_t)fmin(fmax(cores * BURSTS_PER_CORE, LEAST_BURSTS), MOST_BURSTS);
    size_t readings = 0;
    choices chosen = {0};
    for (size_t i = 0;
         i < due.count && chosen.count < bursts && readings < bursts * THREAD_READINGS_PER_BURST;
         i++) {
        struct spin_target *target = due.items[i];
        readings += spin_target_read_threads(target, state->root);
        set_due_time(target, now_ns, chance);
        spin_target_look_at_go_locks(target);
        if (!spin_target_is_worth_samples(target))
            target->ratios = (struct spin_ratios){.is_known = true};
        else if (!may_sample(state))
            spin_target_give_up(target);
        else
            choose_threads(target, (size_t)ceil((double)bursts * target->cores / cores), now_ns,
                           &chosen);
    }
    free(due.items);
    return chosen;
}

static void note_refusal(struct spin_state *state, struct spin_target *target, int cause)
{
    if (cause == ESRCH)
        return;
    if (cause == EACCES || cause == EPERM)
        error_coded(&state->failure, REASON_NO_PERMISSION,
                    "cannot sample another user's process, or one that is not dumpable");
    else if (cause == ENOMEM)
        error_set(&state->failure, "no memory could be locked for samples; raise ulimit -l");
    else
        perf_explain_refusal("", cause, false, "sampling", &state->failure);
    spin_target_give_up(target);
}

static bool is_calm(const struct choice *choice)
{
    return choice->thread->switches_per_second <= CALM_SWITCHES_PER_SECOND;
}

/* A period of random length cannot fall in step with the program's loop. */
static void start_bursts(struct spin_state *state, choices chosen, bool calm, int64_t length_ns)
{
    EACH (choice, chosen) {
        if (is_calm(choice) != calm)
            continue;
        double cpu_ns = (double)length_ns * fmax(choice->thread->busy_cores, LEAST_EXPECTED_CORES);
        double period_ns = fmax(cpu_ns / BURST_SAMPLES, SHORTEST_PERIOD_NS);
        choice->is_running =
            burst_start(&choice->burst, choice->thread->id,
                        (int64_t)(period_ns * (1 + erand48(state->seed) / 4)), state->sees_kernel);
        if (!choice->is_running)
            note_refusal(state, choice->target, errno);
    }
}

static void finish_bursts(choices chosen, bool calm, int64_t start_ns)
{
    double length_ns = (double)max64(clock_now_ns() - start_ns, 1);
    EACH (choice, chosen) {
        if (is_calm(choice) != calm || !choice->is_running)
            continue;
        struct tally tally = {0};
        struct spin_target *target = choice->target;
        int memory_fd = spin_target_open_memory(target);
        burst_finish(&choice->burst, &target->map, memory_fd, &tally);
        file_close(&memory_fd);
        const struct thread_traits traits = {
            .own_system_ratio = target->own_system_ratio,
            .has_mpi = target->map.has[CODE_MPI],
            .is_rank = target->by_runtime[CODE_MPI] > 0 && target->other_system_cores > 0,
            .keeps_yielding = choice->thread->switches_per_second >= YIELDER_SWITCHES_PER_SECOND};
        choice->thread->found =
            tally_estimate(&tally, (double)choice->burst.period_ns / length_ns, traits);
        choice->thread->found.has_moments &= calm;
    }
}

static int64_t short_burst_ns(choices chosen, int64_t length_ns)
{
    double cores = 0, switches_per_second = 0;
    EACH (choice, chosen)
        if (!is_calm(choice)) {
            cores += choice->thread->busy_cores;
            switches_per_second += choice->thread->busy_cores * choice->thread->switches_per_second;
        }
    if (cores == 0)
        return 0;
    double share = CALM_SWITCHES_PER_SECOND * cores / switches_per_second;
    return max64((int64_t)((double)length_ns * share), SHORTEST_BURST_NS);
}

static void sleep_until(struct spin_pass *pass, int64_t time_ns)
{
    worker_await_flag(&pass->worker, &pass->cancelled, time_ns);
}

/* A thread's first reading covers its start, in which MPI sleeps thousands of times. */
static void recount_switches(struct spin_pass *pass, choices chosen)
{
    if (ARRAY_FIND(choice, chosen, choice->is_first && !is_calm(choice)))
        sleep_until(pass, clock_now_ns() + RECOUNT_NS);
    EACH (choice, chosen)
        if (choice->is_first && !is_calm(choice))
            spin_target_recount_switches(choice->target, choice->thread, pass->state->root);
}

/* Calm threads are sampled slowly all through the pass, so that no step of the program is missed.
 * The others get a short burst at a random moment. */
static void sample(struct spin_pass *pass, choices chosen)
{
    int64_t start_ns = clock_now_ns();
    int64_t length_ns = max64(pass->end_ns - start_ns, SHORTEST_BURST_NS);
    int64_t short_ns = short_burst_ns(chosen, length_ns);
    start_bursts(pass->state, chosen, true, length_ns);
    if (short_ns) {
        double chance = erand48(pass->state->seed);
        sleep_until(pass, start_ns + (int64_t)(chance * (double)(length_ns - short_ns)));
        int64_t short_start_ns = clock_now_ns();
        start_bursts(pass->state, chosen, false, short_ns);
        sleep_until(pass, clock_now_ns() + short_ns);
        finish_bursts(chosen, false, short_start_ns);
    }
    sleep_until(pass, start_ns + length_ns);
    finish_bursts(chosen, true, start_ns);
}

static void run(void *argument)
{
    struct spin_pass *pass = argument;
    choices chosen = choose(pass->state);
    recount_switches(pass, chosen);
    if (chosen.count)
        sample(pass, chosen);
    const struct spin_target *estimated = NULL;
    EACH (choice, chosen)
        if (choice->is_running && choice->target != estimated) {
            spin_target_estimate(choice->target);
            spin_target_look_at_go_locks(choice->target);
            estimated = choice->target;
        }
    free(chosen.items);
    pass->done = true;
}

void spin_state_free(struct spin_state *state)
{
    if (!state)
        return;
    HASH_DRAIN (target, state->targets)
        spin_target_free(target);
    code_files_free(&state->files);
    file_close(&state->prepared_fd);
    free(state);
}

static void destroy(void *argument)
{
    struct spin_pass *pass = argument;
    spin_state_free(pass->state);
    free(pass);
}

struct spin_pass *spin_pass_start(struct spin_state *state, int64_t end_ns)
{
    struct spin_pass *pass = alloc_zeroed(1, sizeof *pass);
    pass->state = state;
    pass->end_ns = end_ns;
    if (!worker_start(&pass->worker, run, destroy, pass))
        pass->done = true;
    return pass;
}

void spin_pass_release(struct spin_pass *pass)
{
    worker_set_flag(&pass->worker, &pass->cancelled);
    worker_release(&pass->worker);
}
