#include "collect/job/stall_budget.h"

#include "base/clock.h"
#include "base/number.h"

#define BUDGET_DIVISOR 200
/* A job gets the budget of its first seconds in advance, or short ones would never be measured. */
#define ADVANCE_NS (5 * NS_PER_SECOND)
#define USUAL_NS_PER_GIB (14 * NS_PER_MS)
/* Smaller processes are read in under 2 ms, which the pauses between passes make up for. */
#define SMALL_BYTES (128 * MIB)

void stall_budget_restart(struct stall_budget *budget, int64_t now_ns)
{
    budget->since_ns = now_ns;
    budget->spent_ns = 0;
}

bool stall_budget_allows(const struct stall_budget *budget, process_list processes, int64_t now_ns)
{
    int64_t largest_bytes = 0;
    EACH (process, processes)
        if (process_has_run(*process))
            largest_bytes = max64(largest_bytes, process_size_bytes(&(*process)->memory));
    int64_t stall_ns =
        largest_bytes / MIB * (budget->ns_per_gib ? budget->ns_per_gib : USUAL_NS_PER_GIB) / KIB;
    return largest_bytes < SMALL_BYTES ||
           budget->spent_ns + stall_ns <=
               max64(now_ns - budget->since_ns, ADVANCE_NS) / BUDGET_DIVISOR;
}

void stall_budget_charge(struct stall_budget *budget, const struct pss_pass *pass)
{
    int64_t longest_ns = 0, largest_bytes = SMALL_BYTES;
    EACH (entry, pass->entries) {
        int64_t bytes = process_size_bytes(&entry->share.resident);
        if (entry->runs)
            longest_ns = max64(longest_ns, entry->reading_ns);
        if (entry->share.known && bytes > largest_bytes) {
            largest_bytes = bytes;
            budget->ns_per_gib = entry->reading_ns * KIB / (bytes / MIB);
        }
    }
    budget->spent_ns += longest_ns;
}
