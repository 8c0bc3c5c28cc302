#include "cluster/alert/running_jobs.h"

#include <stdatomic.h>
#include <string.h>
#include <uthash.h>

#include "base/file.h"
#include "base/number.h"
#include "base/parallel.h"
#include "cluster/alert/packed_trace.h"
#include "insight/ongoing.h"
#include "recording/partial_reader.h"

/* So that what is fetched ahead stays small. */
#define TASKS_AT_ONCE 1024

struct followed_recording {
    uint64_t key, version;
    struct reader *reader; /* NULL unless it grows */
    struct recent_scan scan;
    struct buffer packed_whole, packed_recent; /* the scan's traces, between two readings */
    struct job_file *file;                     /* NULL until it has been read */
    bool is_complete, is_listed;
    UT_hash_handle hh;
};

struct round {
    struct alert_source *source;
    struct recent_rows recent;
    atomic_bool has_failed;
    struct error *why; /* of the first failure */
};

struct task {
    const struct listed_recording *listed;
    struct followed_recording *followed; /* NULL for a second listing of the same key */
    struct wanted_bytes wanted;          /* without a recording if none are */
    bool has_failed;
};

static void stop_reading(struct followed_recording *followed)
{
    reader_close(followed->reader);
    followed->reader = NULL;
    recent_scan_free(&followed->scan);
    buffer_free(&followed->packed_whole);
    buffer_free(&followed->packed_recent);
}

static void set_file(struct followed_recording *followed, struct job_file *file)
{
    job_file_free(followed->file);
    followed->file = file;
}

static bool read_samples(struct followed_recording *followed, int fd, struct recent_rows recent,
                         const char *job, struct error *why)
{
    struct reader *reader = followed->reader;
    struct trace *whole = &followed->scan.whole.signals.trace;
    packed_trace_unpack(whole, &followed->packed_whole);
    packed_trace_unpack(&followed->scan.recent, &followed->packed_recent);
    partial_reader_resume(reader, fd);
    while (reader_next(reader))
        recent_scan_add(&followed->scan, reader_snapshot(reader), recent);
    partial_reader_pause(reader);
    char *name = alloc_format("a recording of the job %s", job);
    bool is_read = reader_check(reader, name, why);
    free(name);
    if (is_read && followed->scan.whole.totals.steps.samples)
        set_file(followed,
                 recent_scan_file(&followed->scan, reader_snapshot(reader), reader_end(reader)));
    packed_trace_pack(whole, &followed->packed_whole);
    packed_trace_pack(&followed->scan.recent, &followed->packed_recent);
    followed->is_complete = is_read && reader_end(reader);
    if (!is_read || followed->is_complete)
        stop_reading(followed);
    return is_read;
}

/* What is no recording is passed over, as everywhere else. */
static bool read_on(struct round *round, const struct task *task, struct error *why)
{
    struct followed_recording *followed = task->followed;
    int fd;
    if (!round->source->open(round->source, &task->wanted, &fd, why))
        return false;
    if (fd >= 0 && !followed->reader)
        followed->reader = partial_reader_whole(fd, why);
    bool is_read = fd < 0 || !followed->reader ||
                   read_samples(followed, fd, round->recent, task->listed->job, why);
    file_close(&fd);
    return is_read;
}

static bool is_recent(const struct round *round, const struct task *task)
{
    return (double)task->listed->last_s >= round->recent.from_time;
}

static bool has_changed(const struct task *task)
{
    return !task->followed->file || task->followed->version != task->listed->version;
}

/* ClickHouse can have a version before it has the bytes, so each recent file is looked at. */
static bool needs_reading(const struct round *round, const struct task *task)
{
    return task->followed && !task->followed->is_complete &&
           (is_recent(round, task) || (has_changed(task) && !round->source->load));
}

static bool renew(struct round *round, const struct task *task, struct error *why)
{
    struct followed_recording *followed = task->followed;
    struct alert_source *source = round->source;
    bool was_stale = has_changed(task);
    if (task->wanted.recording && !read_on(round, task, why))
        return false;
    if (!is_recent(round, task))
        stop_reading(followed);
    if (was_stale && source->load && !followed->reader && !followed->is_complete) {
        struct job_file *file;
        if (!source->load(source, task->listed, &file, why))
            return false;
        set_file(followed, file);
    }
    followed->version = task->listed->version;
    return true;
}

static void carry_out(void *context, void *item)
{
    struct round *round = context;
    struct task *task = item;
    struct error why;
    if (!task->followed)
        return;
    task->has_failed = (round->source->is_remote && round->has_failed) || !renew(round, task, &why);
    if (task->has_failed && !atomic_exchange(&round->has_failed, true))
        *round->why = why;
    buffer_free(&task->wanted.fetched);
}

static void carry_out_some(struct round *round, struct task *tasks, size_t count)
{
    struct alert_source *source = round->source;
    wanted_list wanted = {0};
    for (struct task *task = tasks; task < tasks + count; task++) {
        if (!needs_reading(round, task))
            continue;
        struct reader *reader = task->followed->reader;
        task->wanted = (struct wanted_bytes){.recording = task->listed,
                                             .from = reader ? partial_reader_position(reader) : 0};
        *ARRAY_ADD(wanted) = &task->wanted;
    }
    if (source->fetch && !round->has_failed && !source->fetch(source, wanted, round->why))
        round->has_failed = true;
    free(wanted.items);
    parallel_for_each(tasks, count, sizeof *tasks, true, carry_out, round);
}

static struct followed_recording *claim(struct running_jobs *jobs, uint64_t key)
{
    struct followed_recording *followed;
    HASH_FIND(hh, jobs->by_key, &key, sizeof key, followed);
    if (!followed) {
        followed = alloc_zeroed(1, sizeof *followed);
        followed->key = key;
        HASH_ADD(hh, jobs->by_key, key, sizeof key, followed);
    }
    bool is_taken = followed->is_listed;
    followed->is_listed = true;
    return is_taken ? NULL : followed;
}

static void forget_unlisted(struct running_jobs *jobs)
{
    struct followed_recording *followed, *next;
    HASH_ITER (hh, jobs->by_key, followed, next) {
        if (followed->is_listed) {
            followed->is_listed = false;
            continue;
        }
        HASH_DEL(jobs->by_key, followed); // NOLINT(clang-analyzer-unix.Malloc)
        stop_reading(followed);
        job_file_free(followed->file);
        free(followed);
    }
}

/* False if some of the job may be among what could not be read. */
static bool judge(const struct task *tasks, size_t count, bool has_unread_hosts,
                  const json_t *thresholds, struct problem_times times, struct problems *out)
{
    job_file_list files = {0};
    bool is_whole = true;
    for (const struct task *task = tasks; task < tasks + count; task++) {
        const struct job_file *file = task->followed ? task->followed->file : NULL;
        is_whole &= !task->has_failed;
        if (file && job_file_figures(file)->samples > 0)
            *ARRAY_ADD(files) = file;
    }
    if (is_whole && files.count) {
        struct job_set set;
        job_set_of_one(&set, files);
        ongoing_find(out, &set, thresholds, times);
        is_whole = !(has_unread_hosts && job_last_attempt(set.jobs.items)->lacks_nodes);
        job_set_free(&set);
    }
    free(files.items);
    return is_whole;
}

bool running_jobs_judge(struct running_jobs *jobs, struct alert_source *source,
                        const struct source_listing *listing, const json_t *thresholds,
                        struct problem_times times, struct problems *out, string_list *unknown,
                        struct error *why)
{
    struct round round = {source, ongoing_recent_rows(times), false, why};
    ARRAY(struct task) tasks = {0};
    EACH (listed, listing->recordings)
        *ARRAY_ADD(tasks) = (struct task){.listed = listed, .followed = claim(jobs, listed->key)};
    forget_unlisted(jobs);
    for (size_t first = 0; first < tasks.count; first += TASKS_AT_ONCE)
        carry_out_some(&round, tasks.items + first,
                       (size_t)min64((int64_t)(tasks.count - first), TASKS_AT_ONCE));
    for (size_t first = 0, end = 0; first < tasks.count; first = end) {
        const char *id = tasks.items[first].listed->job;
        while (end < tasks.count && strcmp(tasks.items[end].listed->job, id) == 0)
            end++;
        if (!judge(tasks.items + first, end - first, listing->unread_hosts.count, thresholds, times,
                   out))
            *ARRAY_ADD(*unknown) = text_make_printable(alloc_string(id));
    }
    free(tasks.items);
    return !round.has_failed;
}

void running_jobs_free(struct running_jobs *jobs)
{
    forget_unlisted(jobs);
}
