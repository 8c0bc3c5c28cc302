#include "render/gnuplot_run.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/output_file.h"

#define STREAMS 3
#define POLL_NS (5 * NS_PER_MS)
#define COMPLAINT_BYTES 300

static const struct output_kind kinds[] = {
    [FIGURE_PNG] = {"a PNG picture", "\x89PNG", NULL},
    [FIGURE_PDF] = {"a PDF file", "%PDF", NULL},
    [FIGURE_SVG] = {"an SVG picture that gnuplot drew", "<?xml", "GNUPLOT"},
};

/* Its three streams are files in memory, so nothing can block on a full pipe. */
static int start(const int streams[STREAMS], pid_t *pid)
{
    char *program = installation_find_gnuplot();
    if (!program)
        return ENOENT;
    /* -d leaves out the user's ~/.gnuplot, which could send the picture elsewhere. */
    char *arguments[] = {program, (char[]){"-d"}, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < STREAMS; i++)
        posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    signal(SIGCHLD, SIG_DFL); /* or its status would be lost */
    int failure = posix_spawnp(pid, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    free(program);
    return failure;
}

static bool finishes_in_time(pid_t pid, int *status)
{
    int64_t deadline_ns = clock_now_ns() + GNUPLOT_TIME_LIMIT_SECONDS * NS_PER_SECOND;
    while (waitpid(pid, status, WNOHANG) == 0) {
        if (clock_now_ns() > deadline_ns) {
            kill(pid, SIGKILL);
            return false;
        }
        clock_sleep_ns(POLL_NS);
    }
    return true;
}

/* Its complaint ends with the cause, after an echo of the line. */
static bool explain_failure(int errors_fd, int status, const char *path, struct error *why)
{
    struct buffer errors = {0};
    char cause[COMPLAINT_BYTES] = "it gave no reason";
    file_reread_table(errors_fd, &errors);
    struct text lines = buffer_text(&errors);
    for (struct text line; text_split(&lines, '\n', &line);) {
        while (text_skip_prefix(&line, " "))
            continue;
        if (line.length)
            text_copy(line, cause, sizeof cause);
    }
    buffer_free(&errors);
    return error_set(why, "gnuplot could not draw %s: %s", path,
                     WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                         : text_make_printable(cause));
}

static bool run(const int streams[STREAMS], enum figure_format format, const char *path,
                struct error *why)
{
    pid_t pid;
    int status = 0, failure = start(streams, &pid);
    if (failure == ENOENT)
        return error_set(why,
                         "cannot draw %s: gnuplot is not on the PATH; install it, or load "
                         "its module",
                         path);
    if (failure)
        return error_set(why, "cannot draw %s: cannot run gnuplot: %s", path, strerror(failure));
    if (!finishes_in_time(pid, &status))
        return error_set(why, "gnuplot did not finish %s in %d s", path,
                         GNUPLOT_TIME_LIMIT_SECONDS);

    struct buffer picture = {0};
    bool drawn =
        status == 0 && file_reread_table(streams[STDOUT_FILENO], &picture) && picture.length;
    bool done = drawn ? output_write(path, &kinds[format], buffer_text(&picture), why)
                      : explain_failure(streams[STDERR_FILENO], status, path, why);
    buffer_free(&picture);
    return done;
}

bool gnuplot_draw(struct text script, enum figure_format format, const char *path,
                  struct error *why)
{
    int streams[STREAMS];
    bool ready = true;
    for (int i = 0; i < STREAMS; i++)
        ready &= (streams[i] = memfd_create("gnuplot", MFD_CLOEXEC)) >= 0;
    ready = ready && file_write_all(streams[STDIN_FILENO], script.start, script.length) &&
            lseek(streams[STDIN_FILENO], 0, SEEK_SET) == 0;
    bool done = ready ? run(streams, format, path, why) : error_system(why, "cannot draw %s", path);
    for (int i = 0; i < STREAMS; i++)
        file_close(&streams[i]);
    return done;
}
