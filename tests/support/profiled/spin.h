/* Uses CPU time in the function that calls it. */
#pragma once

#include <time.h>

/* A function that keeps its own name and frame. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif

static inline double thread_cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline __attribute__((always_inline)) void spin(double cpu_ms)
{
    for (double end_ms = thread_cpu_ms() + cpu_ms; thread_cpu_ms() < end_ms;)
        for (int i = 0; i < 100000; i++)
            __asm__ volatile("");
}
