/* Scans of a real process's shared memory. */
#include "support/fixture.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "collect/job/segments.h"

/* It answers each byte before it acts, so the third answer follows two steps. */
static _Noreturn void hold_on_request(int peer)
{
    int file = -1;
    for (char step; read(peer, &step, 1) == 1 && write(peer, "", 1) == 1;) {
        if (file < 0)
            file = memfd_create("held", 0);
        else if (fallocate(file, 0, 0, 4 * MIB) != 0)
            break;
    }
    _exit(0);
}

static void scan(struct segments *segments, struct process_set *set, struct tick *tick)
{
    tick->first = !tick->now_ns;
    tick->now_ns = clock_now_ns();
    process_set_refresh(set, tick);
    process_set_discover(set, tick);
    segments_start_scan(segments, set, tick);
    while (!segments->scan->done)
        clock_sleep_ns(NS_PER_MS);
    tick->first = false;
    segments_update(segments, set, tick);
}

static void a_process_that_had_no_segment_is_scanned_again_once_it_has_run(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        hold_on_request(ends[1]);
    }
    struct job_target job = {.mode = JOB_ATTACHED, .root = child, .monitor.pid = getpid()};
    struct tick tick = {.node.shared_bytes = GIB};
    struct process_set set;
    struct segments segments = {0};
    process_set_init(&set, "", &job, MEMBERS_OF_TREE, NULL);
    for (int i = 0; i < 2; i++)
        scan(&segments, &set, &tick);
    assert_true(set.processes->segments.had_none_open);
    assert_int_equal(segments.held.bytes, 0);

    char answers[3];
    assert_int_equal(write(ends[0], "123", sizeof answers), sizeof answers);
    assert_int_equal(recv(ends[0], answers, sizeof answers, MSG_WAITALL), sizeof answers);
    /* The kernel adds to a running process's clock only at its ticks. */
    while (clock_read_ns(set.processes->clock) == set.processes->own_cpu_ns)
        clock_sleep_ns(NS_PER_MS);
    for (int i = 0; i < 2; i++) {
        scan(&segments, &set, &tick);
        assert_int_equal(segments.held.bytes, 4 * MIB);
    }
    close(ends[0]);
    close(ends[1]);
    waitpid(child, NULL, 0);
    process_set_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_that_had_no_segment_is_scanned_again_once_it_has_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
