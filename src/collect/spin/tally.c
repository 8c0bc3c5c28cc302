#include "collect/spin/tally.h"

#include <math.h>

/* A timer that expires while the kernel leaves a system call is served just after it. For short
 * calls such as sched_yield and poll, one sample there stands for at most this many in the kernel.
 */
#define UNSEEN_PER_CALL 8
/* The same for a call that looks a file up, or wakes a thread. */
#define UNSEEN_PER_LONG_CALL 64
#define MOMENTS 64
#define WHOLE_BURST_RATIO 0.85

void tally_add(struct tally *tally, struct sighting seen, int64_t unseen)
{
    bool spins = seen.kind != CODE_WORK;
    (seen.is_in_kernel ? tally->kernel : tally->user)[seen.kind]++;
    tally->unseen += unseen;
    if (spins && (tally->was_spinning || !tally->has_any))
        tally->unseen_amid_spinning += unseen;
    tally->shows_progress |= seen.shows_progress;
    if (seen.ends_system_call && !seen.is_in_kernel)
        ++*(spins ? &tally->runtime_calls : &tally->other_calls);
    if (seen.ends_system_call)
        tally->in_calls[seen.call] += seen.is_in_kernel ? 1 : UNSEEN_PER_LONG_CALL;
    for (int64_t period = tally->periods; period <= tally->periods + unseen && period < MOMENTS;
         period++)
        tally->message_periods |= (uint64_t)(seen.kind == CODE_MPI || seen.kind == CODE_NCCL)
                                  << period;
    tally->periods += unseen + 1;
    tally->was_spinning = spins;
    tally->has_any = true;
}

void tally_end(struct tally *tally, int64_t unseen)
{
    tally->unseen += unseen;
    if (tally->was_spinning)
        tally->unseen_amid_spinning += unseen;
}

/* Each of two signs can only miss some, so the larger counts. The first suits long waits, and the
 * second short ones. */
static double unseen_spinning(const struct tally *tally)
{
    double unseen = (double)tally->unseen, calls = (double)tally->runtime_calls;
    double found = (double)tally->unseen_amid_spinning;
    if (tally->runtime_calls)
        found = fmax(found, fmin(unseen * calls / (calls + (double)tally->other_calls),
                                 calls * UNSEEN_PER_CALL));
    return found;
}

/* MPI has the kernel copy large messages, in calls so long that few samples end one. The rank that
 * the others wait for can then have no sample in MPI at all. */
static double unseen_copying(const struct tally *tally, double own_system, bool is_rank)
{
    bool copies = (is_rank || tally->user[CODE_MPI]) && !tally->other_calls;
    return copies ? (double)tally->unseen - own_system : 0;
}

static uint64_t find_message_moments(const struct tally *tally)
{
    uint64_t moments = 0;
    for (int moment = 0; moment < MOMENTS; moment++) {
        int64_t period = tally->periods * moment / MOMENTS;
        moments |= (period < MOMENTS ? tally->message_periods >> period & 1 : 0) << moment;
    }
    return moments;
}

struct spin_amounts tally_estimate(const struct tally *tally, double weight,
                                   struct thread_traits traits)
{
    struct spin_amounts found = {.system = (double)tally->unseen * weight};
    for (enum code_kind kind = 0; kind < CODE_RUNTIMES; kind++) {
        double user = (double)tally->user[kind] * weight;
        double system = (double)tally->kernel[kind] * weight;
        found.user += user;
        found.system += system;
        if (kind != CODE_WORK) {
            found.spinning_user += user;
            found.spinning_system += system;
            found.by_runtime[kind] = user + system;
        }
    }
    double samples = (found.user + found.system) / weight;
    double polling = unseen_spinning(tally);
    double copying =
        fmax(unseen_copying(tally, traits.own_system_ratio * samples, traits.is_rank) - polling, 0);
    found.spinning_system += (polling + copying) * weight;
    found.by_runtime[CODE_MPI] += copying * weight;
    /* A yielding rank's burst is so short that often no sample ends a call. */
    if (traits.keeps_yielding && traits.has_mpi && !tally->shows_progress && !tally->other_calls) {
        found.by_runtime[CODE_MPI] += found.system - found.spinning_system;
        found.spinning_system = found.system;
    }
    for (enum call_kind kind = 0; kind < CALL_KIND_COUNT; kind++)
        found.in_calls[kind] = (double)tally->in_calls[kind] * weight;
    /* Long system calls copy messages. Short ones only poll. */
    double most_polling = (double)tally->runtime_calls * UNSEEN_PER_CALL + fmax(samples / 5, 3);
    found.shows_progress =
        tally->shows_progress || (!traits.keeps_yielding && found.system / weight > most_polling);
    found.has_moments = (double)tally->periods * weight >= WHOLE_BURST_RATIO;
    found.message_moments = find_message_moments(tally);
    return found;
}
