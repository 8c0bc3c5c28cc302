/* While the kernel adds up a process's PSS, that process cannot map or unmap memory. This keeps the
 * time for which any process that runs is held up so within 0.5% of the job's time. */
#pragma once

#include "collect/job/pss.h"

struct stall_budget {
    int64_t since_ns, spent_ns;
    int64_t ns_per_gib; /* 0 until a pass has measured it */
};

void stall_budget_restart(struct stall_budget *budget, int64_t now_ns);
bool stall_budget_allows(const struct stall_budget *budget, process_list processes, int64_t now_ns);
void stall_budget_charge(struct stall_budget *budget, const struct pss_pass *pass);
