/* What real threads are found waiting for, from their calls and from the kernel's functions. */
#include "support/fixture.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/waits/threads.h"
#include "kernel/thread_parse.h"

#define PATIENCE_NS (60 * NS_PER_SECOND)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static char block[1 << 20];

static void lock_twice(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
}

static void await_condition(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&condition, &mutex);
}

static void await_condition_for_a_day(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_timedwait(&condition, &mutex, &(struct timespec){time(NULL) + 86400, 0});
}

static void await_semaphore(void)
{
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    sem_wait(&semaphore);
}

static void sleep_for_a_day(void)
{
    sleep(86400);
}

static void *sleep_in_thread(void *unused)
{
    sleep_for_a_day();
    return unused;
}

static void join_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_in_thread, NULL);
    pthread_join(thread, NULL);
}

static void read_from(int fd)
{
    _exit(read(fd, block, 1) > 0);
}

static void read_pipe(void)
{
    int ends[2];
    if (pipe(ends) == 0)
        read_from(ends[0]);
}

static void fill_pipe(void)
{
    int ends[2];
    /* With pages of 64 KiB, a pipe would take the whole block. */
    _exit(pipe(ends) || fcntl(ends[1], F_SETPIPE_SZ, 1) < 0 ||
          write(ends[1], block, sizeof block) > 0);
}

static void read_socket_pair(void)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    read_from(ends[0]);
}

static void read_terminal(void)
{
    int keyboard, terminal;
    openpty(&keyboard, &terminal, NULL, NULL, NULL);
    read_from(terminal);
}

static int listen_on_loopback(struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(fd, (void *)address, sizeof *address) || listen(fd, 1) ||
        getsockname(fd, (void *)address, &(socklen_t){sizeof *address}))
        _exit(1);
    return fd;
}

static void await_client(void)
{
    struct sockaddr_in address;
    _exit(accept(listen_on_loopback(&address), NULL, NULL));
}

static void await_answer(void)
{
    struct sockaddr_in address;
    listen_on_loopback(&address);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (void *)&address, sizeof address) == 0)
        read_from(fd);
}

static void await_events(void)
{
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
}

static void sleep_in_poll(void)
{
    poll(NULL, 0, -1);
}

static void lock_file_twice(void)
{
    flock(open("/proc/self/exe", O_RDONLY), LOCK_EX);
    flock(open("/proc/self/exe", O_RDONLY), LOCK_EX);
}

static const struct blocked_case {
    const char *name;
    void (*block)(void);
    enum wait_kind by_call, by_function;
} cases[] = {
#define CASE(block, by_call, by_function)                                                          \
    {                                                                                              \
#block, block, WAIT_##by_call, WAIT_##by_function                                          \
    }
    CASE(lock_twice, mutex, timed_condition),
    CASE(await_condition, condition, timed_condition),
    CASE(await_condition_for_a_day, timed_condition, timed_condition),
    CASE(await_semaphore, condition, timed_condition),
    CASE(join_thread, thread, timed_condition),
    CASE(sleep_for_a_day, timer, timer),
    CASE(sleep_in_poll, timer, poll),
    CASE(read_pipe, pipe, pipe),
    CASE(fill_pipe, full_pipe, full_pipe),
    CASE(read_socket_pair, pipe, pipe),
    CASE(read_terminal, input, poll),
    CASE(await_client, input, input),
    CASE(await_answer, socket, poll),
    CASE(await_events, poll, poll),
    CASE(lock_file_twice, file_lock, file_lock),
};

/* The child passes through other calls on its way, so the look is repeated until it is there. */
static void each_wait_is_told_by_its_call_and_by_its_function(void **state)
{
    (void)state;
    struct wait_source source = {.root = "", .first_process = getpid()};
    for (const struct blocked_case *each = cases; each < cases + COUNT_OF(cases); each++) {
        pid_t child = fork();
        if (child == 0) {
            each->block();
            _exit(1);
        }
        struct wait by_call, by_function;
        int64_t until_ns = clock_now_ns() + PATIENCE_NS;
        do {
            clock_sleep_ns(NS_PER_MS);
            wait_look(&source, child, child, &(bool){false}, &by_call);
            wait_look(&source, child, child, &(bool){true}, &by_function);
        } while ((by_call.kind != each->by_call || by_function.kind != each->by_function) &&
                 clock_now_ns() < until_ns);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        if (by_call.kind != each->by_call || by_function.kind != each->by_function)
            fail_msg("%s: %s by its call, and %s by its function", each->name,
                     wait_kind_names[by_call.kind], wait_kind_names[by_function.kind]);
    }
    buffer_free(&source.scratch);
}

static void damaged_lines_are_refused(void **state)
{
    (void)state;
    struct thread_call call;
    struct thread_times times;
    assert_true(thread_call_parse("-1 0x7ffc0000 0x4000\n", &call));
    assert_int_equal(call.stack_address, 0x7ffc0000);
    assert_false(thread_call_parse("", &call));
    assert_false(thread_call_parse("202 0x1 0x2\n", &call));
    assert_false(thread_call_parse("-7 0x1 0x2\n", &call));
    assert_false(thread_times_parse(text_of("5 6"), &times));
    assert_false(thread_times_parse(text_of("5 -6 7"), &times));
}

static void the_folder_is_what_the_files_have_in_common(void **state)
{
    (void)state;
    static const char *const steps[][2] = {{"/data/set/a1", "/data/set/a1"},
                                           {"/data/set/a1/deep", "/data/set/a1"},
                                           {"/data/set/a12", "/data/set"},
                                           {"/data", "/data"},
                                           {"/dat/b", "/dat/b"}};
    struct watched_process watched = {0};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        threads_note_folder(&watched, steps[i][0]);
        assert_string_equal(watched.folder, steps[i][1]);
    }
    free(watched.folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_wait_is_told_by_its_call_and_by_its_function),
        cmocka_unit_test(damaged_lines_are_refused),
        cmocka_unit_test(the_folder_is_what_the_files_have_in_common),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
