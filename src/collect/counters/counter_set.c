#include "collect/counters/counter_set.h"

#include <math.h>

#include "base/file.h"
#include "metric/derived.h"

struct counter_sum {
    size_t series;
    double total;
    struct perf_step step;
};

struct open_counter {
    int fd;
    struct perf_reading baseline;
    struct {
        size_t sum;
        int weight;
    } outputs[COUNTER_OUTPUTS];
};

static size_t find_sum(struct counter_set *set, size_t series)
{
    size_t place = 0;
    while (place < set->sums.count && set->sums.items[place].series != series)
        place++;
    if (place == set->sums.count)
        *ARRAY_ADD(set->sums) = (struct counter_sum){.series = series};
    return place;
}

bool counter_set_add(struct counter_set *set, const struct counter_group *group,
                     struct perf_target target, const char *const *labels, struct snapshot *out)
{
    int fds[COUNTER_GROUP_SIZE];
    size_t count = 0;
    for (; count < COUNTER_GROUP_SIZE && group->events[count].outputs[0].weight; count++) {
        fds[count] = perf_open(&group->events[count].code, target, count ? fds[0] : -1);
        if (fds[count] >= 0)
            continue;
        while (count)
            file_close(&fds[--count]);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        struct open_counter counter = {.fd = fds[i]};
        for (size_t k = 0; k < COUNTER_OUTPUTS && group->events[i].outputs[k].weight; k++) {
            size_t series =
                snapshot_intern(out, &metric_catalogue[group->events[i].outputs[k].metric], labels);
            counter.outputs[k].sum = series == SIZE_MAX ? 0 : find_sum(set, series);
            counter.outputs[k].weight = series == SIZE_MAX ? 0 : group->events[i].outputs[k].weight;
        }
        *ARRAY_ADD(set->counters) = counter;
    }
    return true;
}

static void read_counters(struct counter_set *set)
{
    EACH (sum, set->sums)
        sum->step = (struct perf_step){0};
    EACH (counter, set->counters) {
        struct perf_reading now;
        if (!perf_read(counter->fd, &now))
            continue;
        struct perf_step step = perf_advance(&counter->baseline, now);
        for (size_t k = 0; k < COUNTER_OUTPUTS && counter->outputs[k].weight; k++) {
            struct perf_step *sum = &set->sums.items[counter->outputs[k].sum].step;
            sum->count += counter->outputs[k].weight * step.count;
            sum->enabled_ns += step.enabled_ns;
            sum->running_ns += step.running_ns;
        }
    }
}

/* A hypervisor or a mesh that is not wired up can accept an event, and then count nothing. */
bool counter_set_sample(void *state, struct tick *tick, struct error *why)
{
    struct counter_set *set = state;
    double coverage = NAN;
    read_counters(set);
    EACH (sum, set->sums) {
        bool was_unscheduled = sum->step.enabled_ns && !sum->step.running_ns;
        sum->total += fmax(sum->step.count, 0);
        if (sum->step.enabled_ns)
            coverage = fmin(coverage, (double)sum->step.running_ns / (double)sum->step.enabled_ns);
        if (tick->first || (sum->total > 0 && !was_unscheduled))
            snapshot_set(tick->out, sum->series, llround(sum->total));
        if (tick->last && sum->total == 0) {
            error_set(why, was_unscheduled ? "other users held all the hardware's counters"
                                           : "the hardware's counter stayed at 0");
            error_advise(why, was_unscheduled ? "sysctl kernel.nmi_watchdog=0 frees one" : NULL);
            collect_note_failure(
                METRICS(derived_from(tick->out->series.items[sum->series].metric)->metric), NULL,
                tick->out, why);
        }
    }
    if (!isnan(coverage))
        snapshot_put(tick->out, METRIC_COUNTER_COVERAGE, LABELS("collector", set->collector),
                     llround(coverage / metric_catalogue[METRIC_COUNTER_COVERAGE].scale));
    return true;
}

void counter_set_close(void *state)
{
    struct counter_set *set = state;
    EACH (counter, set->counters)
        file_close(&counter->fd);
    free(set->counters.items);
    free(set->sums.items);
}
