/* Says when to glance at a notebook's processes while a cell runs.
 *
 * The monitor waits for none of them, so the peak of one that lives between two samples would be
 * lost. A glance writes no sample, and is only taken if a cheap look shows that something moved. */
#pragma once

#include "sampler/sampler.h"

struct lookout {
    int timer_fd; /* call lookout_look when it can be read */
    int pids_fd, size_fd;
    struct buffer scratch;
    int64_t last_pid, resident_pages;
    struct glimpse latest;
    int64_t started_ns, paid_until_ns, samples_paid_until_ns;
};

void lookout_open(struct lookout *lookout, pid_t root);
/* At the edge of a cell. Call sampler_take next. */
void lookout_glance_at_edge(struct lookout *lookout, struct sampler *sampler, enum cell_edge edge);
/* True if memory has moved so far from the latest sample that another is worth taking. */
bool lookout_look(struct lookout *lookout, struct sampler *sampler);
void lookout_close(struct lookout *lookout);
