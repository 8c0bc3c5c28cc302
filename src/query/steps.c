#include "query/steps.h"

#include <math.h>

/* iowait can step back a little. It is then held, so that the same time is not counted twice.
 * A large fall is a wrap or a new device: the growth is unknown, and counting starts afresh. */
static void advance(struct step *step, const struct series *series)
{
    step->growth = NAN;
    if (step->has_baseline && series->present) {
        double growth = (double)(int64_t)((uint64_t)series->value - (uint64_t)step->baseline);
        if (growth < 0 && -growth <= (double)step->baseline / 100 + 2) {
            step->growth = 0;
            return;
        }
        if (growth >= 0)
            step->growth = growth * series->scale;
    }
    step->has_baseline = series->present;
    step->baseline = series->value;
}

bool steps_is_gap(double elapsed_s, double interval_s)
{
    return elapsed_s > 1.5 * interval_s + 1;
}

void steps_advance(struct steps *steps, const struct snapshot *snapshot)
{
    while (steps->of.count < snapshot->series.count)
        *ARRAY_ADD(steps->of) = (struct step){.growth = NAN};
    for (size_t id = 0; id < snapshot->series.count; id++)
        if (snapshot->series.items[id].kind == METRIC_COUNTER)
            advance(&steps->of.items[id], &snapshot->series.items[id]);

    steps->elapsed_s = steps->samples ? (double)(snapshot->time_us - steps->time_us) / 1e6 : 0;
    steps->after_gap =
        steps->samples &&
        (snapshot->index != steps->index + 1 ||
         steps_is_gap(steps->elapsed_s, json_number_at(snapshot->meta, "interval_seconds")));
    steps->samples++;
    steps->index = snapshot->index;
    steps->time_us = snapshot->time_us;
}

void steps_free(struct steps *steps)
{
    free(steps->of.items);
}
