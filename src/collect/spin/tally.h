/* Counts the samples of one thread, and estimates from them how much of its time it spins.
 *
 * An ordinary user gets no sample while the thread is in the kernel, but can tell how many were
 * left out. What the thread was doing then has to be inferred from the other samples. */
#pragma once

#include "collect/spin/call_kind.h"
#include "collect/spin/code_kind.h"

struct sighting {
    enum code_kind kind; /* a runtime, or CODE_WORK */
    bool is_in_kernel, ends_system_call;
    bool shows_progress; /* it is in the program itself, or copies memory */
    enum call_kind call; /* the one that it ends; of a runtime's, only a yield */
};

/* Zero is a valid empty one. */
struct tally {
    int64_t user[CODE_RUNTIMES], kernel[CODE_RUNTIMES];
    int64_t unseen, unseen_amid_spinning;
    int64_t runtime_calls, other_calls;
    int64_t in_calls[CALL_KIND_COUNT]; /* the most samples that such calls can have had */
    bool has_any, was_spinning, shows_progress;
    int64_t periods;          /* of the timer, so far */
    uint64_t message_periods; /* a bit for each of the first 64 that ended in MPI or NCCL */
};

/* Amounts of CPU time, in any one unit. */
struct spin_amounts {
    double user, system;
    double spinning_user, spinning_system;
    double by_runtime[CODE_RUNTIMES];
    double in_calls[CALL_KIND_COUNT]; /* at most */
    bool shows_progress;              /* it did more than wait */
    bool has_moments;                 /* the thread ran all through its burst */
    uint64_t message_moments; /* a bit for each 64th of the burst that it spent in MPI or NCCL */
};

/* What is known of the thread apart from its samples. */
struct thread_traits {
    double own_system_ratio; /* the most of its CPU time that page faults, reads and writes took */
    bool has_mpi;            /* its process has loaded that */
    bool is_rank;            /* it is known to use it */
    bool keeps_yielding;     /* so often that no long copy fits between its switches */
};

/* `unseen` samples were left out since the one before. */
void tally_add(struct tally *tally, struct sighting seen, int64_t unseen);
/* The same after the last one. */
void tally_end(struct tally *tally, int64_t unseen);
/* Each sample counts as `weight`. */
struct spin_amounts tally_estimate(const struct tally *tally, double weight,
                                   struct thread_traits traits);
