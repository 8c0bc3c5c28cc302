/* What a level does for a notebook: measurements between samples, and a peak for each cell. */

#include "base/file.h"
#include "base/number.h"
#include "collect/job/level.h"

/* What proc(5) has clear_refs do on this value: it sets the high-water mark to the present size. */
#define RESET_MARK "5"

static bool reset_mark(const struct level *level)
{
    const struct process *root = process_set_find(&level->set, level->job->root);
    return level->job->options.resets_root_mark && root &&
           root->memory.high_water_bytes >= process_size_bytes(&root->memory) + MIB &&
           file_write_setting(RESET_MARK, "%s/proc/%d/clear_refs", level->set.source.root,
                              root->pid);
}

bool level_has_lost_kernel(const struct level *level)
{
    if (!level->job->options.has_cells || level->set.membership != MEMBERS_OF_TREE ||
        level->set.lacks_proc)
        return false;
    const struct process *root = process_set_find(&level->set, level->job->root);
    return !root || !root->memory.high_water_bytes;
}

void level_measure_between_samples(struct level *level, struct tick *tick, struct job_reading *out)
{
    level_measure(level, tick);
    level->is_measured = tick->edge != EDGE_NONE;
    level->has_reset_mark = tick->edge == EDGE_START && reset_mark(level);
    out->memory_bytes = level->memory_bytes;
    out->sampled_memory_bytes = level->sampled_memory_bytes;
    out->peak_may_be_low = level_has_unmeasured_copies(level);
    out->processes = HASH_COUNT(level->set.processes);
}

void level_record_peaks(const struct level *level, struct snapshot *out)
{
    snapshot_set(out, level->series[METRIC_JOB_MEMORY_PEAK],
                 max64(level->peak.bytes, level->earlier_peak_bytes) / KIB);
    if (level->is_in_cell)
        snapshot_set(out, level->series[METRIC_JOB_MEMORY_CELL_PEAK], level->peak.bytes / KIB);
}

void level_raise_peak_to(struct level *level, const struct level *part, struct snapshot *out)
{
    if (!level->is_in_cell)
        return;
    peak_add_measurement(&level->peak, part->peak.bytes);
    level_record_peaks(level, out);
}

void level_pass_edge(struct level *level, const struct tick *tick, bool has_reset_mark)
{
    level->is_in_cell = tick->edge == EDGE_START;
    if (!level->is_in_cell)
        return;
    struct process *root = process_set_find(&level->set, level->job->root);
    if (root && has_reset_mark)
        root->memory.high_water_bytes = process_size_bytes(&root->memory);
    level->earlier_peak_bytes = max64(level->earlier_peak_bytes, level->peak.bytes);
    memory_start_cell(&level->memory, tick->now_ns);
    peak_restart(&level->peak);
}
