#include "cluster/ship/backoff.h"

#include <math.h>
#include <sys/random.h>

#include "base/clock.h"

int64_t backoff_jitter_ns(int64_t ns, double share)
{
    /* The clock stands in while a node that has just booted has no randomness yet. */
    uint16_t chance = (uint16_t)clock_now_ns();
    if (getrandom(&chance, sizeof chance, GRND_NONBLOCK) < 0)
        chance ^= (uint16_t)(clock_now_ns() >> 8);
    return (int64_t)((double)ns * (1 + share * (2.0 * chance / UINT16_MAX - 1)));
}

int64_t backoff_ns(int failures, int64_t first_ns, int64_t most_ns)
{
    return backoff_jitter_ns((int64_t)fmin(ldexp((double)first_ns, failures - 1), (double)most_ns),
                             0.5);
}
