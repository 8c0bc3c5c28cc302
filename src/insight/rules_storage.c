/* The rules about files, and about waiting for storage. */
#include "config/thresholds.h"
#include "insight/delay.h"
#include "metric/storage_waits.h"

/* Reading this many times the memory limit through page faults shows that pages were read again. */
#define REREAD_RATIO 2
/* Entering and leaving the kernel count as the program's time. For the smallest calls of C, Rust
 * and Perl, that is at least this much of the kernel's time, and up to this long. */
#define ENTERING_RATIO (1.0 / 3)
#define SECONDS_OF_ENTERING 0.25e-6

static double call_bytes(struct moment at)
{
    return at.row->read_call_bytes + at.row->write_call_bytes;
}

/* Only the largest cause gets what has none, and starting processes can explain that too. */
static bool is_main_cause(const struct judged_job *job, const struct job_part *part,
                          enum delay_cause cause)
{
    double seconds[DELAY_COUNT] = {0};
    EACH (row, part->signals) {
        double span_s = row->end_s - row->begin_s;
        seconds[DELAY_sync] += fmax(row->delay_sync, 0) * span_s;
        seconds[DELAY_files] += fmax(row->delay_files, 0) * span_s;
        seconds[DELAY_small_calls] += fmax(row->delay_small_calls, 0) * span_s;
    }
    return seconds[cause] >=
               fmax(fmax(seconds[DELAY_sync], seconds[DELAY_files]), seconds[DELAY_small_calls]) &&
           !rule_has_found(job, "process-churn");
}

/* Short-lived processes, and the moments between two looks, leave kernel time without a cause.
 * That most likely has the cause of the rest. Waits without one are those of `io-bound`. */
static double with_unexplained(struct moment at, double own)
{
    const struct signal_row *row = at.row;
    double explained = row->delay_sync + row->delay_files + row->delay_small_calls +
                       row->delay_paging + not_below_zero(row->delay_locks - row->split_locks) +
                       not_below_zero(row->delay_network - row->split_network) +
                       fmax(call_bytes(at), 0) * SECONDS_OF_BYTE;
    return own + fmin(not_below_zero(row->split_system + row->split_storage - explained),
                      row->split_system);
}

static double lost_to_syncs(struct moment at)
{
    return at.row->delay_sync;
}

static double saved_by_fewer_syncs(struct moment at)
{
    return with_unexplained(at, lost_to_syncs(at));
}

static double written_bytes(struct moment at)
{
    return at.row->write_call_bytes;
}

bool rule_sync_bound(const struct judged_job *job, const struct job_part *part, struct finding *out)
{
    if (!delay_find(job, part, lost_to_syncs, out))
        return false;
    if (is_main_cause(job, part, DELAY_sync))
        delay_widen_cost(job, part, saved_by_fewer_syncs, out);
    buffer_printf(&out->evidence,
                  "Forcing small writes to the disk, as fsync does, took %.0f%% of its time",
                  100 * out->strength);
    delay_say_where(&out->evidence, part, DELAY_sync, "under");
    double rate = delay_mean(job, part, lost_to_syncs, written_bytes);
    if (rate > 0)
        buffer_printf(&out->evidence, ". It wrote only %s/s meanwhile", humanize_bytes(rate).text);
    buffer_printf(&out->evidence, ".");
    buffer_printf(&out->advice,
                  "Commit once, not for each row: put many writes in one transaction, "
                  "call fsync only at checkpoints, and do not open files with O_SYNC.");
    return true;
}

static double lost_to_files(struct moment at)
{
    return at.row->delay_files;
}

static double saved_by_fewer_files(struct moment at)
{
    return with_unexplained(at, lost_to_files(at));
}

bool rule_small_files(const struct judged_job *job, const struct job_part *part,
                      struct finding *out)
{
    if (!delay_find(job, part, lost_to_files, out))
        return false;
    if (is_main_cause(job, part, DELAY_files))
        delay_widen_cost(job, part, saved_by_fewer_files, out);
    buffer_printf(
        &out->evidence,
        "It opened or looked up file after file. The kernel's work and the waits for that "
        "took %.0f%% of its time",
        100 * out->strength);
    delay_say_where(&out->evidence, part, DELAY_files, "under");
    buffer_printf(&out->evidence, ".");
    buffer_printf(
        &out->advice,
        "Keep the records in a few large files, such as tar, zip, HDF5, Parquet or SQLite, "
        "keep a file open between its uses, and look it up only once. If the small files must "
        "stay, put them in the node's $TMPDIR and not on a shared file system.");
    return true;
}

static double lost_to_small_calls(struct moment at)
{
    return at.row->delay_small_calls;
}

static double calls(struct moment at)
{
    return at.row->read_calls + at.row->write_calls;
}

static double saved_by_buffers(struct moment at)
{
    const struct signal_row *row = at.row;
    double entering = fmin(ENTERING_RATIO * fminf(row->delay_small_calls, row->split_system),
                           SECONDS_OF_ENTERING * fmax(calls(at), 0));
    return with_unexplained(at, row->delay_small_calls) + fmin(entering, row->split_computing);
}

static double read_share(struct moment at)
{
    return at.row->read_calls / calls(at);
}

bool rule_small_io(const struct judged_job *job, const struct job_part *part, struct finding *out)
{
    /* A parent's forks pass for the cost of its small calls, so they go with the same cure. */
    bool is_of_churn = job->cured_share > 0 && rule_has_found(job, "process-churn");
    if (is_of_churn || !delay_find(job, part, lost_to_small_calls, out))
        return false;
    if (is_main_cause(job, part, DELAY_small_calls))
        delay_widen_cost(job, part, saved_by_buffers, out);
    double rate = delay_mean(job, part, lost_to_small_calls, calls);
    double reads = delay_mean(job, part, lost_to_small_calls, read_share);
    buffer_printf(
        &out->evidence,
        "It made %s %s calls a second, of %s each on average. They took %.0f%% of its time",
        humanize_amount(rate).text,
        reads > 0.8   ? "read"
        : reads < 0.2 ? "write"
                      : "read and write",
        humanize_bytes(round(delay_mean(job, part, lost_to_small_calls, call_bytes) / rate)).text,
        100 * out->strength);
    delay_say_where(&out->evidence, part, DELAY_small_calls, "under");
    buffer_printf(&out->evidence, ".");
    buffer_printf(&out->advice,
                  "Read and write through a buffer, in pieces of 64 KiB or more, and do not flush "
                  "after each record. Look for flush, std::endl, buffering=0, python -u, or a "
                  "small bs= of dd.");
    return true;
}

static double lost_to_pages(struct moment at)
{
    return at.row->delay_paging;
}

/* The first reading of a mapped file also waits for pages, but more memory would not help it. */
bool rule_swapping(const struct judged_job *job, const struct job_part *part, struct finding *out)
{
    const struct figures *used = &part->usage.judged;
    bool swaps = used->swap_peak_bytes > 0;
    if (!(swaps || used->io_read_bytes >= REREAD_RATIO * used->memory_limit_bytes) ||
        !delay_find(job, part, lost_to_pages, out))
        return false;
    buffer_printf(&out->evidence, "Fetching pages of its memory back took %.0f%% of its time",
                  100 * out->strength);
    delay_say_where(&out->evidence, part, DELAY_paging, NULL);
    if (swaps)
        buffer_printf(&out->evidence, ". Up to %s of it was in swap",
                      humanize_bytes(used->swap_peak_bytes).text);
    else
        buffer_printf(&out->evidence, ". It read %s through mapped files",
                      humanize_bytes(used->io_read_bytes).text);
    buffer_printf(&out->evidence, ", with a memory limit of %s.",
                  humanize_bytes(used->memory_limit_bytes).text);
    double needed_bytes = used->memory_peak_bytes + used->swap_peak_bytes;
    if (swaps && needed_bytes > used->memory_limit_bytes)
        buffer_printf(&out->advice, "Give it at least %s of memory",
                      humanize_bytes(needed_bytes).text);
    else
        buffer_printf(&out->advice, "Give it enough memory for the data that it keeps using");
    buffer_printf(&out->advice, ", or work through the data in smaller pieces.");
    return true;
}

/* A finding about a finer cause explains only its own part of the waits. */
static double unexplained_waiting(struct moment at)
{
    static const struct {
        const char *id;
        delay_cores *cores;
    } causes[] = {{"sync-bound", lost_to_syncs},
                  {"small-files", lost_to_files},
                  {"small-io", lost_to_small_calls},
                  {"swapping", lost_to_pages}};
    double waiting = rule_io_waiting(at.row);
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (causes[i].cores(at) > 0 && rule_has_found(at.job, causes[i].id))
            waiting -= causes[i].cores(at);
    return not_below_zero(waiting);
}

static double is_waiting(struct moment at)
{
    double waiting = unexplained_waiting(at), all = rule_io_waiting(at.row);
    /* With several waiting, the explained waits must not be made up for by the others. */
    double used = waiting < all ? at.row->cpu_cores + all : at.row->cpu_cores;
    /* One process that waits beside many that work holds up only its share. */
    return isnan(waiting + used) ? NAN : fmin(waiting / fmax(used, 1), 1);
}

static double waiting_share(struct moment at)
{
    double waiting = unexplained_waiting(at);
    return isnan(waiting) ? NAN : waiting / fmax(rule_io_waiting(at.row) + at.row->cpu_cores, 1);
}

bool rule_io_bound(const struct judged_job *job, const struct job_part *part, struct finding *out)
{
    const struct figures *used = &part->usage.judged;
    if (!rule_take_stretch(out, rule_find_stretch(job, part, is_waiting, 0)) ||
        out->strength < rule_threshold(job, "time_ratio") ||
        used->core_efficiency >= thresholds_get(job->thresholds, "cpu-bound", "efficiency_ratio"))
        return false;
    buffer_printf(&out->evidence, "It waited for storage %.0f%% of the time", 100 * out->strength);
    rule_set_cost(out, rule_find_stretch(job, part, waiting_share, 0).share);
    delay_say_where(&out->evidence, part, DELAY_storage, "under");
    bool by_calls = figures_hide_io(used);
    double read_bytes = by_calls ? used->io_read_call_bytes : used->io_read_bytes;
    double written_bytes = by_calls ? used->io_write_call_bytes : used->io_write_bytes;
    if (!isnan(read_bytes + written_bytes))
        buffer_printf(&out->evidence, ", reading %s/s and writing %s/s%s",
                      humanize_bytes(read_bytes / used->running_seconds).text,
                      humanize_bytes(written_bytes / used->running_seconds).text,
                      by_calls ? " in all its calls" : "");
    buffer_printf(&out->evidence, ".");
    buffer_printf(&out->advice,
                  "More cores will not help. Use faster storage, such as the node's $TMPDIR; read "
                  "and write fewer, larger pieces; and sync less often.");
    return true;
}
