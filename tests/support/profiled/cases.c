/* profiled_cases CASE [ARGUMENT...]: does one thing that is hard to profile. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define CPU_MS 60

static char **operands;

DISTINCT static void *in_thread(void *unused)
{
    spin(CPU_MS);
    return unused;
}

DISTINCT static void in_child(double cpu_ms)
{
    spin(cpu_ms);
}

/* The first thread ends before the others. */
static void threads(void)
{
    pthread_t thread;
    for (int i = 0; i < 2; i++) {
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_setname_np(thread, "worker");
    }
    pthread_exit(NULL);
}

static void children(void)
{
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            in_child(3);
            execv(operands[0], operands);
            _exit(1);
        }
        wait(NULL);
    }
}

static pthread_barrier_t attached;

DISTINCT static void *in_old_thread(void *unused)
{
    pthread_barrier_wait(&attached);
    spin(CPU_MS);
    return unused;
}

/* Stops with a child and eight threads, one of which has work. Then it starts one more thread. */
static void running(void)
{
    int gate[2];
    char byte;
    if (pipe(gate) != 0)
        exit(1);
    if (fork() == 0) {
        close(gate[1]);
        if (read(gate[0], &byte, 1) == 0)
            in_child(CPU_MS);
        _exit(0);
    }
    pthread_t old, new;
    pthread_barrier_init(&attached, NULL, 2);
    pthread_create(&old, NULL, in_old_thread, NULL);
    for (int i = 0; i < 6; i++)
        pthread_create(&new, NULL, (void *(*)(void *))(void (*)(void))pause, NULL);
    raise(SIGSTOP);
    close(gate[1]);
    pthread_barrier_wait(&attached);
    pthread_create(&new, NULL, in_thread, NULL);
    pthread_join(old, NULL);
    pthread_join(new, NULL);
    wait(NULL);
}

static void plugins(void)
{
    for (char **path = operands; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        if (!library)
            exit(1);
        ((void (*)(double))dlsym(library, "plugin_run"))(CPU_MS);
        dlclose(library);
    }
}

static void read_clock(void)
{
    struct timespec now;
    while (thread_cpu_ms() < CPU_MS)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

static void in_handler(int number)
{
    (void)number;
    spin(CPU_MS);
}

static void take_signal(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    raise(SIGUSR1);
}

DISTINCT static void recurse(long depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        recurse(depth - 1);
    else
        spin(CPU_MS);
}

static void deep(void)
{
    recurse(strtol(operands[0], NULL, 10));
}

DISTINCT static void under_large_frame(void)
{
    spin(CPU_MS);
}

static void large_frame(void)
{
    char room[24 * 1024];
    memset(room, 1, sizeof room);
    __asm__ volatile("" : : "r"(room) : "memory");
    under_large_frame();
}

DISTINCT void method(int cpu_ms) __asm__("_ZN6solver4GridIdE5relaxEi");
void method(int cpu_ms)
{
    spin(cpu_ms);
}

DISTINCT static void f(void)
{
    method(CPU_MS);
}

/* Looking at the clock costs as much as a read, so it is done seldom. */
static void system_calls(void)
{
    static char block[1 << 16];
    int fd = open("/dev/zero", O_RDONLY);
    while (thread_cpu_ms() < CPU_MS)
        for (int i = 0; i < 100; i++)
            if (read(fd, block, sizeof block) <= 0)
                exit(1);
}

/* A function with a frame pointer, which counts its argument down to zero. */
static void generated_code(void)
{
#if defined(__x86_64__)
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff,
                                         0xcf, 0x75, 0xfc, 0x5d, 0xc3};
#else
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0x71000400,
                                    0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *page = mmap(NULL, sizeof code, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    mprotect(page, sizeof code, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(page, page + sizeof code);
    while (thread_cpu_ms() < CPU_MS)
        ((void (*)(int))page)(1000000);
}

static void deleted(void)
{
    unlink(operands[0]);
    in_child(CPU_MS);
    raise(SIGSTOP);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"threads", threads},     {"children", children},  {"running", running},
        {"plugins", plugins},     {"vdso", read_clock},    {"signal", take_signal},
        {"deep", deep},           {"large", large_frame},  {"c++", f},
        {"system", system_calls}, {"jit", generated_code}, {"deleted", deleted},
    };
    operands = arguments + 2;
    for (size_t i = 0; count > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(arguments[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
