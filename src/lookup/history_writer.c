#include "lookup/history_writer.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/worker.h"
#include "lookup/history_folder.h"

/* A job that has ended by then is noted only once. */
#define START_DELAY_NS (20 * NS_PER_MS)
#define END_WAIT_NS (100 * NS_PER_MS)
#define LATE_WRITER_LIFE_S 60
#define FIRST_PROGRESS_SAMPLES 4
/* It is less than the silence after which a job no longer counts as running. */
#define LONGEST_UNNOTED_NS (240 * NS_PER_SECOND)
/* One monitor in so many looks whether the history needs tidying. */
#define MONITORS_PER_TIDY 16
/* Encoding takes several times a file's size, and malloc would keep that for the rest of the job.
 */
#define LARGE_FILE_BYTES ((size_t)32 * 1024)

struct note_task {
    struct worker worker;
    char *folder;
    char *start_path;       /* of the note at the start, once it is written */
    char *progress_path;    /* of the latest note since */
    struct job_file *first; /* the first thing to note; NULL if that is the end */
    const char *first_path;
    struct buffer end; /* is not changed once `has_end` is set */
    int64_t deadline_ns;
    bool has_end, has_left, is_noted, is_done;
    bool must_tidy, has_begun_to_tidy;
};

static void free_task(void *state)
{
    struct note_task *task = state;
    job_file_free(task->first);
    buffer_free(&task->end);
    free(task->start_path);
    free(task->progress_path);
    free(task->folder);
    free(task);
}

/* Any bits of the source will do, but for the lowest, which its hash mixes least. */
static bool has_turn_to_tidy(const struct job_file *file)
{
    return (file->origin.source >> 32) % MONITORS_PER_TIDY == 0;
}

static void tidy_if_due(struct note_task *task)
{
    if (!task->must_tidy)
        return;
    worker_set_flag(&task->worker, &task->has_begun_to_tidy);
    history_folder_tidy(task->folder, false);
    worker_lock(&task->worker);
    task->must_tidy = false;
    worker_unlock(&task->worker);
}

/* Returns the note's new path, or NULL. */
static char *note_first(const struct note_task *task, char *(*add)(const char *, struct text))
{
    struct history_encoder encoder = {.is_transient = true};
    struct buffer note = {0};
    history_encode_file(&encoder, noted_file_of(task->first, task->first_path), task->first);
    history_encoder_finish(&encoder, &note, NULL);
    char *path = add(task->folder, buffer_text(&note));
    buffer_free(&note);
    return path;
}

static void write_start(struct note_task *task)
{
    task->start_path = note_first(task, history_folder_add);
    tidy_if_due(task);
}

/* The note of the start stays, for a reader that lists the notes just before one is replaced. */
static void write_progress(void *state)
{
    struct note_task *task = state;
    char *path = note_first(task, history_folder_add_progress);
    if (path && task->progress_path)
        unlink(task->progress_path);
    if (path) {
        free(task->progress_path);
        task->progress_path = path;
    }
    bool was_large = job_file_bytes(task->first) > LARGE_FILE_BYTES;
    job_file_free(task->first);
    task->first = NULL;
    if (was_large)
        malloc_trim(0);
    worker_set_flag(&task->worker, &task->is_done);
}

static bool add_end(const struct note_task *task)
{
    char *path =
        task->end.length ? history_folder_add(task->folder, buffer_text(&task->end)) : NULL;
    bool is_noted = path || !task->end.length;
    free(path);
    return is_noted;
}

static void write_notes(void *state)
{
    struct note_task *task = state;
    if (!worker_await_flag(&task->worker, &task->has_end, clock_now_ns() + START_DELAY_NS))
        write_start(task);
    worker_lock(&task->worker);
    bool has_left = task->has_left = !task->has_end;
    worker_unlock(&task->worker);
    if (has_left)
        return;
    bool is_noted = add_end(task);
    if (is_noted && task->start_path)
        unlink(task->start_path);
    if (is_noted && task->progress_path)
        unlink(task->progress_path);
    worker_set_flag(&task->worker, &task->is_noted);
    tidy_if_due(task);
    worker_set_flag(&task->worker, &task->is_done);
}

void history_writer_open(struct history_writer *writer)
{
    *writer =
        (struct history_writer){.folder = history_folder_path(), .working_folder = getcwd(NULL, 0)};
}

static const char *absolute_path(const struct history_writer *writer, const char *path,
                                 struct pool *pool)
{
    if (!path || *path == '/')
        return path;
    return writer->working_folder ? pool_format(pool, "%s/%s", writer->working_folder, path) : NULL;
}

static struct note_task *new_task(const struct history_writer *writer)
{
    struct note_task *task = alloc_zeroed(1, sizeof *task);
    task->folder = alloc_string(writer->folder);
    return task;
}

void history_writer_note_start(struct history_writer *writer, struct job_file *file)
{
    if (!writer->folder || !*file->identity.id) {
        job_file_free(file);
        return;
    }
    struct note_task *task = writer->task = new_task(writer);
    task->first = file;
    task->first_path = absolute_path(writer, file->path, &file->pool);
    task->must_tidy = has_turn_to_tidy(file);
    if (!worker_start(&task->worker, write_notes, free_task, task))
        task->has_left = true;
}

static bool is_writing_progress(const struct history_writer *writer)
{
    struct note_task *task = writer->progress;
    return task && !worker_await_flag(&task->worker, &task->is_done, 0);
}

bool history_writer_is_due(const struct history_writer *writer, uint64_t samples)
{
    return writer->task && samples >= FIRST_PROGRESS_SAMPLES &&
           (samples >= 2 * writer->noted_samples ||
            clock_now_ns() >= writer->noted_ns + LONGEST_UNNOTED_NS) &&
           !is_writing_progress(writer);
}

/* Gives the path of the latest such note, unless that is still being written. */
static char *end_progress(struct history_writer *writer)
{
    struct note_task *task = writer->progress;
    char *path = task && !is_writing_progress(writer) && task->progress_path
                     ? alloc_string(task->progress_path)
                     : NULL;
    if (task)
        worker_release(&task->worker);
    writer->progress = NULL;
    return path;
}

void history_writer_note_progress(struct history_writer *writer, struct job_file *file,
                                  uint64_t samples)
{
    struct note_task *task = new_task(writer);
    task->progress_path = end_progress(writer);
    task->first = file;
    task->first_path = absolute_path(writer, file->path, &file->pool);
    writer->progress = task;
    writer->noted_samples = samples;
    writer->noted_ns = clock_now_ns();
    if (!worker_start(&task->worker, write_progress, free_task, task))
        task->is_done = true;
}

/* Files of other jobs, as of a heterogeneous job's components, get their rows from a reader. */
struct buffer history_writer_encode_end(const struct history_writer *writer, job_file_list files,
                                        const json_t *thresholds)
{
    struct history_encoder encoder = {0};
    struct pool pool = {0};
    job_file_list own = {0};
    struct noted_row row = {.thresholds_hash = history_hash_thresholds(thresholds),
                            .noted_us = clock_read_ns(CLOCK_REALTIME) / NS_PER_US};
    EACH (file, files) {
        struct noted_file noted = noted_file_of(*file, absolute_path(writer, (*file)->path, &pool));
        history_encode_file(&encoder, noted, *file);
        if (strcmp((*file)->identity.id, files.items[0]->identity.id) == 0) {
            *ARRAY_ADD(own) = *file;
            row.files_hash += noted_file_hash(&noted);
        }
    }
    if (thresholds)
        job_row_of_files(&row.row, own, thresholds);
    if (thresholds && !job_row_is_running(&row.row))
        history_encode_row(&encoder, &row);
    struct buffer note = {0};
    history_encoder_finish(&encoder, &note, NULL);
    job_row_free(&row.row);
    free(own.items);
    pool_free(&pool);
    return note;
}

void history_writer_note_end(struct history_writer *writer, job_file_list files,
                             const json_t *thresholds)
{
    struct note_task *task = writer->task;
    if (!task)
        return;
    struct buffer note =
        files.count ? history_writer_encode_end(writer, files, thresholds) : (struct buffer){0};
    char *progress_path = end_progress(writer);
    worker_lock(&task->worker);
    bool has_left = task->has_left;
    task->has_end = true;
    task->progress_path = has_left ? NULL : progress_path;
    task->end = has_left ? (struct buffer){0} : note;
    worker_unlock_and_wake(&task->worker);
    if (has_left) {
        writer->task = new_task(writer);
        writer->task->start_path = task->start_path;
        task->start_path = NULL;
        worker_release(&task->worker);
        task = writer->task;
        task->progress_path = progress_path;
        task->end = note;
        task->has_end = true;
        if (!worker_start(&task->worker, write_notes, free_task, task))
            return; /* with a deadline that has passed */
    }
    task->deadline_ns = clock_now_ns() + END_WAIT_NS;
}

/* The thread ends with us, so this does its work again. It keeps none of the job's streams open. */
static void finish_in_own_process(const struct note_task *task)
{
    if (fork() != 0)
        return;
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &others, NULL);
    alarm(LATE_WRITER_LIFE_S);
    prctl(PR_SET_NAME, "jv-history");
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        descriptors_redirect_to_null(stream);
    descriptors_close_all_but(-1);
    if (!task->is_noted)
        add_end(task);
    if (task->must_tidy)
        history_folder_tidy(task->folder, task->has_begun_to_tidy);
    _exit(EXIT_SUCCESS);
}

void history_writer_close(struct history_writer *writer)
{
    struct note_task *task = writer->task;
    if (task) {
        worker_lock(&task->worker);
        bool is_late =
            task->has_end && !worker_await(&task->worker, &task->is_done, task->deadline_ns);
        if (is_late)
            finish_in_own_process(task);
        worker_unlock(&task->worker);
        worker_release(&task->worker);
    }
    free(end_progress(writer));
    free(writer->folder);
    free(writer->working_folder);
    *writer = (struct history_writer){0};
}
