#include "support/profile_run.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/file.h"

#define NOBODY 65534
#define MIN_STACKS 30

int profile_set_up(void **state)
{
    struct profile *profile = alloc_zeroed(1, sizeof *profile);
    fixture_set_up((void **)&profile->fixture);
    chmod(profile->fixture->root, 0755);
    /* Small samples, and no pause to read the system's debug files, so that even the smallest ring
     * holds most of a run. */
    profile->options = (struct native_options){
        .frequency_hz = 1999, .stack_bytes = 2048, .debug_directory = profile->fixture->root};
    *state = profile;
    return 0;
}

static void forget_run(struct profile *profile)
{
    native_close(profile->native);
    profile->native = NULL;
    EACH (stack, profile->stacks) {
        free(stack->names);
        free(stack->places);
    }
    profile->stacks.count = 0;
}

int profile_tear_down(void **state)
{
    struct profile *profile = *state;
    uid_t real, effective, saved;
    getresuid(&real, &effective, &saved);
    if (saved == 0)
        assert_true(setresuid(0, 0, 0) == 0 && setresgid(0, 0, 0) == 0);
    prctl(PR_SET_DUMPABLE, 1);
    if (profile->child) {
        kill(profile->child, SIGKILL);
        waitpid(profile->child, NULL, 0);
    }
    forget_run(profile);
    if (profile->cgroup)
        rmdir(profile->cgroup);
    free(profile->cgroup);
    free(profile->stacks.items);
    string_list_free(&profile->paths);
    fixture_tear_down((void **)&profile->fixture);
    free(profile);
    return 0;
}

void profile_drop_privilege(void)
{
    if (geteuid() == 0)
        assert_true(setresgid(NOBODY, NOBODY, NOBODY) == 0 && setresuid(NOBODY, NOBODY, 0) == 0);
}

const char *profile_copy(struct profile *profile, const char *source, const char *name)
{
    struct buffer content = {0};
    char *path = alloc_format("%s/%s", profile->fixture->root, name);
    *ARRAY_ADD(profile->paths) = path;
    fixture_write(profile->fixture, name, "%s", "");
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    assert_true(file_read(&content, "%s", source));
    assert_true(file_write_all(fd, content.bytes, content.length) && fchmod(fd, 0755) == 0);
    file_close(&fd);
    buffer_free(&content);
    return path;
}

void profile_spawn(struct profile *profile, const char *const *command)
{
    profile->child = fork();
    if (profile->child == 0) {
        if (setresuid(getuid(), getuid(), getuid()) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0) {
            descriptors_redirect_to_null(STDOUT_FILENO);
            raise(SIGSTOP);
            execvp(command[0], (char *const *)command);
        }
        _exit(127);
    }
    assert_true(profile->child > 0);
    assert_int_equal(waitpid(profile->child, NULL, WUNTRACED), profile->child);
}

struct native *profile_try_open(struct profile *profile, struct error *why)
{
    forget_run(profile);
    profile->options.pids = (pid_list){&profile->child, 1, 1};
    return profile->native = native_open(&profile->options, why);
}

void profile_open(struct profile *profile)
{
    struct error why;
    if (profile_try_open(profile, &why))
        return;
    need(!strstr(why.text, "perf_event_paranoid"), "%s", why.text);
    fail_msg("%s", why.text);
}

static void keep_stack(void *context, const struct stack *stack)
{
    struct profile *profile = context;
    struct buffer names = {0}, places = {0};
    buffer_printf(&names, "%s%s", stack->command, stack->is_truncated ? ";..." : "");
    buffer_printf(&places, "%s", names.bytes);
    for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
        if (*frame->function)
            buffer_printf(&names, ";%s", frame->function);
        else
            buffer_printf(&names, ";%s+0x%" PRIx64, frame->module, frame->offset);
        buffer_printf(&places, ";%s:%s:%d", frame->module, frame->file, frame->line);
    }
    *ARRAY_ADD(profile->stacks) =
        (struct seen_stack){names.bytes, places.bytes, stack->pid, stack->time_ns};
}

void profile_drain(struct profile *profile)
{
    native_drain(profile->native, keep_stack, profile);
}

void profile_continue(struct profile *profile, bool drains_meanwhile)
{
    int status = 0;
    kill(profile->child, SIGCONT);
    while (waitpid(profile->child, &status, WUNTRACED | (drains_meanwhile ? WNOHANG : 0)) == 0) {
        poll(&(struct pollfd){.fd = native_fd(profile->native), .events = POLLIN}, 1, 10);
        profile_drain(profile);
    }
    if (!WIFSTOPPED(status)) {
        profile->child = 0;
        assert_int_equal(status, 0);
    }
}

void profile_run(struct profile *profile, const char *const *command)
{
    profile_spawn(profile, command);
    profile_open(profile);
    profile_continue(profile, true);
    profile_drain(profile);
}

size_t profile_count(const struct profile *profile, const char *pattern)
{
    size_t count = 0;
    EACH (stack, profile->stacks)
        count += fnmatch(pattern, stack->names, 0) == 0 || fnmatch(pattern, stack->places, 0) == 0;
    return count;
}

void profile_assert_percent(const struct profile *profile, const char *pattern, double low,
                            double high, const char *file, int line)
{
    size_t total = profile->stacks.count;
    double percent = 100.0 * (double)profile_count(profile, pattern) / (double)total;
    if (total >= MIN_STACKS && percent >= low && percent <= high)
        return;
    for (size_t i = 0; i < total; i += total / 8 + 1)
        print_error("%.300s\n    %.500s\n", profile->stacks.items[i].names,
                    profile->stacks.items[i].places);
    print_error("%.1f%% of %zu stacks match %s, not %g%% to %g%%\n", percent, total, pattern, low,
                high);
    _fail(file, line);
}
