/* Tells by their names which libraries and functions are a parallel runtime's waits. */
#pragma once

#include "collect/job/process.h"

enum code_kind {
    CODE_WORK = RUNTIME_NONE,
    CODE_MPI = RUNTIME_MPI,
    CODE_NCCL = RUNTIME_NCCL,
    CODE_OPENMP = RUNTIME_OPENMP,
    CODE_BLAS = RUNTIME_BLAS,
    CODE_OWN = RUNTIME_OWN,
    CODE_SERVICE,    /* such as libc: it is whatever its caller is */
    CODE_COPY,       /* the same, but it shows that messages move */
    CODE_GO_WAITERS, /* no code, but the table in which goroutines queue for mutexes */
    CODE_CLOCK,      /* a runtime's clock, which programs call as part of their work */
};

/* Room for a value for each runtime, and for CODE_WORK. */
#define CODE_RUNTIMES CODE_SERVICE
/* No more of a function's name than this decides its kind. */
#define CODE_NAME_BYTES 32

struct library_kind {
    enum code_kind kind;
    bool has_exceptions; /* some of its functions are of another kind */
};

struct function_kind {
    enum code_kind kind;
    bool proves_runtime; /* a program that defines it has that runtime linked in */
};

static inline bool code_is_runtime(enum code_kind kind)
{
    return kind != CODE_WORK && kind < CODE_RUNTIMES;
}

struct library_kind code_kind_of_library(const char *path);
struct function_kind code_kind_of_function(const char *name);
