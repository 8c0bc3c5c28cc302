/* The constants of the records that hold stacks. docs/recording-format.md specifies them. */
#pragma once

#include "base/array.h"
#include <stdint.h>

/* Each has tables of its own. */
enum stack_source {
    SOURCE_NATIVE,
    SOURCE_PYTHON,
    SOURCE_MIXED,
    SOURCE_MEMORY,
    SOURCE_GIL,
    SOURCE_TASKS,
    STACK_SOURCES,
};

enum stack_definition {
    DEFINE_STRING = 1,
    DEFINE_FRAME = 2,
    DEFINE_ROOT = 3,
    DEFINE_CALL = 4,
    DEFINE_HOLDER = 5, /* only among the stacks of memory */
};

enum stack_root_flag {
    ROOT_IS_TRUNCATED = 1,
    ROOT_HAS_JOB = 2,
};

/* A thread's rank. */
enum stack_rank_code {
    RANK_CODE_NONE,
    RANK_CODE_LAUNCHER, /* its process has turned out to be no rank, whatever was said before */
    RANK_CODE_FIRST,    /* of rank 0; the others follow */
};

/* The process whose memory a stack holds. Zero stands for an unknown one. */
struct memory_owner {
    int32_t pid;
    int32_t rank_code;
};

/* Orders changes of memory by a number that stands for their stack, and then by their owner. */
static inline int memory_holder_compare(uint32_t a, struct memory_owner of_a, uint32_t b,
                                        struct memory_owner of_b)
{
    return a != b                 ? COMPARE(a, b)
           : of_a.pid != of_b.pid ? COMPARE(of_a.pid, of_b.pid)
                                  : COMPARE(of_a.rank_code, of_b.rank_code);
}

#define STACK_MAX_IDS (1 << 18)
#define STACK_MAX_STRING_BYTES 1024
/* No slice of time spans a multiple of this. */
#define STACK_SLICE_US 100000

/* In stacks of memory, the names of the only frame of those that are not known. */
#define MEMORY_NO_STACK "[no stack]"
#define MEMORY_FROM_BEFORE "[before the profile]"

/* In mixed stacks, the module of the frame that stands for the kernel, and the name of the one
 * that ends a stack whose native part was not sampled. */
#define STACK_KERNEL_MODULE "[kernel]"
#define STACK_NOT_SPLIT "[Python or native]"

/* Its key under "unavailable" in the metadata. */
static inline const char *stack_source_key(enum stack_source source)
{
    static const char *const keys[STACK_SOURCES] = {"native_stacks", "python_stacks",
                                                    "mixed_stacks",  "memory_stacks",
                                                    "gil_stacks",    "task_stacks"};
    return keys[source];
}

/* In messages, it comes before the word "stacks". */
static inline const char *stack_source_word(enum stack_source source)
{
    static const char *const words[STACK_SOURCES] = {"native", "Python", "Python",
                                                     "memory", "GIL",    "asyncio"};
    return words[source];
}
