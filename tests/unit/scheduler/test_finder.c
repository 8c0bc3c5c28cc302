/* The agent's search for commands, among this machine's real processes. */
#include "support/fixture.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "scheduler/finder.h"

/* Under the time between two whole listings, which would find it too. */
#define PATIENCE_NS (50 * NS_PER_SECOND)

static bool is_never_recorded(const void *context, pid_t pid)
{
    (void)context;
    (void)pid;
    return false;
}

static bool finds_at_once(struct finder *finder, pid_t pid)
{
    finder->listed_ns = 0;
    found_jobs jobs = finder_list_plain_jobs(finder, is_never_recorded, NULL);
    bool finds = ARRAY_FIND(job, jobs, job->root == pid);
    found_jobs_free(&jobs);
    return finds;
}

static void a_command_that_starts_between_whole_listings_is_found(void **state)
{
    (void)state;
    struct finder finder;
    struct error why;
    assert_true(finder_open(&finder, "", "sought-child", &why));
    for (int i = 0; i < 3; i++)
        assert_false(finds_at_once(&finder, getpid()));
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "sought-child");
        pause();
        _exit(0);
    }
    bool is_found = false;
    for (int64_t end_ns = clock_now_ns() + PATIENCE_NS; !is_found && clock_now_ns() < end_ns;
         clock_sleep_ns(100 * NS_PER_MS))
        is_found = finds_at_once(&finder, child);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    finder_close(&finder);
    assert_true(is_found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_that_starts_between_whole_listings_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
