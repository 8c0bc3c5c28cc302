/* Says how a level is measured, and why any of its totals is only a lower bound. */
#include "collect/job/level.h"

#include <unistd.h>

#include "base/number.h"

#define NOTABLE_BYTES (32 * MIB)
#define BLIND_REASON "/proc is missing or of another PID namespace, so live processes are missed"
#define HIDDEN_REASON "hidepid hides one of its processes, such as a setuid program"
#define STARVED_REASON "the monitor ran out of file descriptors; raise ulimit -n"
#define SRUN_REASON "the tasks of srun are not its children; see the slurm level"

/* A NULL value removes the note. The metadata is only touched if this changes it. */
static void set_note(const struct level *level, struct snapshot *out, const char *group,
                     const char *key, const char *value)
{
    json_t *notes = json_object_at(json_object_at(out->meta, "levels"), level->name);
    if (group)
        notes = json_object_at(notes, group);
    const char *current = json_string_at(notes, key);
    if (current && value ? strcmp(current, value) == 0 : current == value)
        return;
    snapshot_edit_meta(out);
    if (value)
        json_object_set_new(notes, key, json_printable(value));
    else
        json_object_del(notes, key);
}

/* Why adding up processes can miss some; NULL if nothing suggests that it does. */
static const char *why_processes_are_missed(const struct level *level, const struct tick *tick,
                                            struct error *text)
{
    const struct ledger *ledger = &level->ledger;
    if (level->set.blind)
        return BLIND_REASON;
    if (level->set.source.lacked_descriptors)
        return STARVED_REASON;
    if (level->set.membership == MEMBERS_OF_USER)
        return "processes that start and end between two samples can be missed";
    if (level->set.membership == MEMBERS_OF_CGROUP)
        return "what srun tasks and orphans did after their last sample is missed";
    if (ledger->has_srun)
        return SRUN_REASON;
    /* Once such a process is waited for, its counts do arrive. */
    if (tick->last && level->set.source.hidden && getpgid(level->set.source.hidden) >= 0)
        return HIDDEN_REASON;
    if (*ledger->ignorer) {
        error_set(text, "%s ignores SIGCHLD, so its short children are missed", ledger->ignorer);
        return text->text;
    }
    if (level->env->mode != JOB_SUPERVISED)
        return METRIC_ATTACHED;
    return ledger->lost_children
               ? "a parent did not wait for its children, so short ones are missed"
               : NULL;
}

static bool is_well_above_peak(const struct level *level, int64_t bytes)
{
    return bytes > level->peak.bytes + max64(level->peak.bytes / 10, NOTABLE_BYTES);
}

bool level_has_unmeasured_copies(const struct level *level)
{
    return !level->group_usage.has_memory &&
           is_well_above_peak(level, level->memory.unconfirmed_bytes);
}

static const char *why_peak_is_low(const struct level *level, const struct tick *tick)
{
    bool by_processes = !level->group_usage.has_memory;
    if (level->memory_watch)
        return NULL;
    if (level->set.blind)
        return BLIND_REASON;
    if (by_processes && level->set.source.lacked_descriptors)
        return STARVED_REASON;
    if (by_processes && level->ledger.has_srun)
        return SRUN_REASON;
    if (by_processes && level->set.source.hidden)
        return HIDDEN_REASON;
    if (by_processes &&
        (level->set.membership != MEMBERS_OF_TREE || level->env->mode != JOB_SUPERVISED))
        return "a process that starts and ends between two samples is missed";
    /* A later, higher peak can still settle these doubts. */
    if (!tick->last)
        return NULL;
    if (by_processes && is_well_above_peak(level, level->peak_with_tmpfs_bytes))
        return "the job may have written files to /dev/shm or another tmpfs, which are memory too";
    if (level_has_unmeasured_copies(level))
        return "forks may have copied shared pages since those were last measured";
    if (is_well_above_peak(level,
                           peak_if_simultaneous(&level->peak, level->core_shares.cores.count)))
        return "several processes may have peaked together between two samples; try a smaller -i";
    return NULL;
}

static void note_unavailable(const struct level *level, struct snapshot *out)
{
    const char *main_level = json_string_at(out->meta, "level");
    if (!main_level || strcmp(main_level, level->name) != 0)
        return;
    if (!level->group_usage.has_memory)
        snapshot_note_unavailable(out, METRIC_JOB_PAGE_CACHE,
                                  "the job has no memory cgroup of its own");
    if (level->has_io)
        return;
    const char *reason = level->env->without_io ? "I/O monitoring was turned off"
                                                : "this kernel does not count I/O by process";
    snapshot_note_unavailable(out, METRIC_JOB_READ_BYTES, reason);
    snapshot_note_unavailable(out, METRIC_JOB_WRITE_BYTES, reason);
}

void level_note_accuracy(const struct level *level, const struct tick *tick)
{
    const struct cgroup_usage *group = &level->group_usage;
    struct snapshot *out = tick->out;
    set_note(level, out, NULL, "cpu_source", group->has_cpu ? "cgroup" : "processes");
    set_note(level, out, NULL, "memory_source", group->has_memory ? "cgroup" : "processes");

    struct error text;
    const char *missed = why_processes_are_missed(level, tick, &text);
    set_note(level, out, "lower_bounds", "cpu_seconds", group->has_cpu ? NULL : missed);
    set_note(level, out, "lower_bounds", "memory_peak_bytes", why_peak_is_low(level, tick));
    /* Once such a process is waited for, its counts do arrive. */
    if (!missed && tick->last && *level->ledger.unreadable) {
        error_set(&text, "the I/O of %s may not be read, and it still runs",
                  level->ledger.unreadable);
        missed = text.text;
    }
    set_note(level, out, "lower_bounds", "io_read_bytes", level->has_io ? missed : NULL);
    set_note(level, out, "lower_bounds", "io_write_bytes", level->has_io ? missed : NULL);
    if (tick->first || tick->last)
        note_unavailable(level, out);
}
