#include "collect/spin/spin.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "collect/spin/burst.h"
#include "collect/spin/pass.h"

#define NOTABLE_CPU_NS (50 * NS_PER_MS)
#define SHORTEST_PASS_NS (900 * NS_PER_MS)
/* The pass has to get a core and finish in this time, or its results wait for another tick. */
#define PASS_MARGIN_NS (30 * NS_PER_MS)
/* The most that the kernel takes for a page fault, which may be of a huge page, and for a byte
 * that is read or written. */
#define FAULT_NS (100 * NS_PER_US)
#define BYTE_NS 1
/* The same for a call that reads or writes, with the opening of its file. */
#define CALL_NS (50 * NS_PER_US)

struct spin_sampler {
    struct spin_state *state; /* NULL while a pass has it */
    struct spin_pass *pass;
    int64_t now_ns; /* since boot; 0 between samples */
    bool is_live;   /* a copy of /proc has no code to look at */
    bool has_new_cell, has_undetermined;
};

bool spin_probe(struct error *why)
{
    bool sees_kernel;
    int fd = burst_prepare(&sees_kernel, why);
    return fd >= 0 && close(fd) == 0;
}

struct spin_sampler *spin_open(const struct collect_env *env)
{
    struct spin_sampler *sampler = alloc_zeroed(1, sizeof *sampler);
    struct spin_state *state = sampler->state = alloc_zeroed(1, sizeof *state);
    const struct collector_setting *setting = collectors_find(&env->settings, SPIN_COLLECTOR);
    int64_t seed = clock_now_ns();
    memcpy(state->seed, &seed, sizeof state->seed);
    struct error why;
    sampler->is_live = collect_root_is_live(env, &why);
    state->root = env->root;
    state->prepared_fd = -1;
    if (setting && !setting->enabled)
        error_from_reason(&state->failure, REASON(COLLECTOR_OFF));
    else if (*env->root)
        error_set(&state->failure, "the processes under %s cannot be sampled", env->root);
    state->is_off = state->failure.code;
    return sampler;
}

static struct spin_target *find_target(struct spin_state *state, const struct process *process)
{
    struct spin_target *target;
    int64_t start_ns = process->stat.start_ticks * NS_PER_TICK;
    HASH_FIND_INT(state->targets, &process->pid, target);
    if (!target) {
        target = alloc_zeroed(1, sizeof *target);
        target->pid = process->pid;
        target->start_ns = target->noted_ns = start_ns;
        HASH_ADD_INT(state->targets, pid, target);
    }
    /* That of an earlier process with this pid is dropped at the end of the sample. */
    return target->start_ns == start_ns ? target : NULL;
}

static void describe(struct spin_target *target, const struct process *process, int64_t now_ns)
{
    const int64_t *total = process->total.of;
    int64_t own_system_ns = process->stat.faults * FAULT_NS +
                            (total[USAGE_READ_CHARS] + total[USAGE_WRITTEN_CHARS]) * BYTE_NS;
    double step_ns = (double)(process->own_cpu_ns - target->cpu_ns);
    double elapsed_ns = (double)max64(now_ns - target->noted_ns, 1);
    target->cores = step_ns / elapsed_ns;
    target->own_system_ratio = (double)(own_system_ns - target->own_system_ns) / fmax(step_ns, 1);
    int64_t calls = total[USAGE_READ_CALLS] + total[USAGE_WRITE_CALLS];
    double explained_ns =
        (double)(own_system_ns - target->own_system_ns) + (double)(calls - target->calls) * CALL_NS;
    target->system_cores = (double)(process->stat.system_ns - target->system_ns) / elapsed_ns;
    target->other_system_cores = target->system_cores - not_below_zero(explained_ns) / elapsed_ns;
    target->system_ns = process->stat.system_ns;
    target->calls = calls;
    target->own_system_ns = own_system_ns;
    target->cpu_ns = process->own_cpu_ns;
    target->noted_ns = now_ns;
    target->memory_pid = process->memory_pid;
    target->stack_address = process->stat.stack_address;
    target->file_bytes = process->memory.file_bytes;
    /* MPI maps shared memory to reach the node's other ranks. */
    target->may_be_parallel = process->stat.threads > 1 || process->memory.shared_bytes > 0;
}

static void exchange(struct spin_sampler *sampler, struct process *process)
{
    struct spin_target *target = find_target(sampler->state, process);
    if (!target)
        return;
    if (target->noted_ns != sampler->now_ns) {
        describe(target, process, sampler->now_ns);
        if (!sampler->state->is_off)
            spin_target_note_suspicion(target, process->stat.threads);
    }
    if (sampler->has_new_cell) {
        target->ratios.is_known = false;
        target->first_sampled_ns = target->due_ns = target->passes_in_vain = 0;
    }
    process->spin.ratios = target->ratios;
    process->spin.ratios.are_go_locks_free = go_locks_are_free(&target->go_locks);
}

static void count(struct process_spin *spin, const struct process *process)
{
    int64_t step_ns = at_least_zero(process->own_cpu_ns - spin->counted_ns);
    int64_t system_ns =
        min64(at_least_zero(process->stat.system_ns - spin->counted_system_ns), step_ns);
    int64_t spinning_system_ns = (int64_t)((double)system_ns * spin->ratios.system);
    int64_t spinning_ns =
        (int64_t)((double)(step_ns - system_ns) * spin->ratios.user) + spinning_system_ns;
    spin->spinning_ns += spinning_ns;
    spin->messages_ns += (int64_t)((double)spinning_ns * spin->ratios.messages);
    spin->system_ns += spinning_system_ns;
    spin->undetermined_ns += (int64_t)((double)step_ns * spin->ratios.undetermined);
    if (spin->ratios.runtime)
        spin->runtime = spin->ratios.runtime;
}

void spin_update(struct spin_sampler *sampler, const struct process_set *set,
                 const struct tick *tick)
{
    if (!sampler->now_ns && sampler->pass && sampler->pass->done) {
        sampler->state = sampler->pass->state;
        sampler->pass->state = NULL;
        spin_pass_release(sampler->pass);
        sampler->pass = NULL;
    }
    if (!sampler->now_ns)
        sampler->now_ns = clock_read_ns(CLOCK_BOOTTIME);
    /* What one cell does says nothing of the next. */
    bool starts_afresh = tick->first || tick->edge == EDGE_START;
    sampler->has_new_cell |= tick->edge == EDGE_START;
    EACH_PROCESS (process, set) {
        struct process_spin *spin = &process->spin;
        if (sampler->state && sampler->is_live && process->own_cpu_ns >= NOTABLE_CPU_NS)
            exchange(sampler, process);
        if (starts_afresh)
            spin->ratios.is_known = false;
        else if (spin->ratios.is_known)
            count(spin, process);
        else
            continue;
        spin->counted_ns = process->own_cpu_ns;
        spin->counted_system_ns = process->stat.system_ns;
        sampler->has_undetermined |= spin->undetermined_ns > NOTABLE_CPU_NS;
    }
}

static int64_t pass_end_ns(const struct tick *tick)
{
    int64_t end_ns = tick->next_ns, interval_ns = tick->env->interval_ns;
    int64_t lacking_ns = at_least_zero(tick->now_ns + SHORTEST_PASS_NS - end_ns);
    return end_ns + (lacking_ns + interval_ns - 1) / interval_ns * interval_ns - PASS_MARGIN_NS;
}

void spin_end_sample(struct spin_sampler *sampler, const struct tick *tick)
{
    struct spin_state *state = sampler->state;
    int64_t now_ns = sampler->now_ns;
    sampler->now_ns = 0;
    if (!state)
        return;
    if (sampler->has_undetermined)
        snapshot_note_failure(tick->out, SPIN_COLLECTOR, &state->failure);
    sampler->has_new_cell = sampler->has_undetermined = false;
    bool has_work = false;
    struct spin_target *target, *next;
    HASH_ITER (hh, state->targets, target, next) {
        if (target->noted_ns == now_ns) {
            has_work |= spin_target_needs_map(target) || spin_target_needs_samples(target, now_ns);
            continue;
        }
        HASH_DEL(state->targets, target);
        spin_target_free(target);
    }
    if (has_work && !tick->last) {
        sampler->pass = spin_pass_start(state, pass_end_ns(tick));
        sampler->state = NULL;
    }
}

void spin_close(struct spin_sampler *sampler)
{
    if (sampler->pass)
        spin_pass_release(sampler->pass);
    spin_state_free(sampler->state);
    free(sampler);
}
