#include "query/totals.h"

#include <math.h>

struct running_total {
    struct total total;
    double weighted_sum, weight_s;
};

static const struct total no_total = {NAN, NAN, NAN, NAN, NAN};

static double add_known(double sum, double more)
{
    return isnan(more) ? sum : isnan(sum) ? more : sum + more;
}

void totals_add(struct totals *totals, const struct snapshot *snapshot)
{
    steps_advance(&totals->steps, snapshot);
    double weight_s = totals->steps.after_gap ? 0 : totals->steps.elapsed_s;
    while (totals->of.count < snapshot->series.count)
        *ARRAY_ADD(totals->of) = (struct running_total){.total = no_total};
    for (size_t id = 0; id < snapshot->series.count; id++) {
        struct running_total *running = &totals->of.items[id];
        struct total *total = &running->total;
        double value = series_value(&snapshot->series.items[id]);
        if (isnan(value))
            continue;
        total->last = value;
        total->least = total->least < value ? total->least : value;
        total->most = total->most > value ? total->most : value;
        total->growth = add_known(total->growth, totals->steps.of.items[id].growth);
        running->weighted_sum += value * weight_s;
        running->weight_s += weight_s;
    }
}

struct total totals_of_series(const struct totals *totals, size_t id)
{
    if (id >= totals->of.count)
        return no_total;
    const struct running_total *running = &totals->of.items[id];
    struct total total = running->total;
    total.mean = running->weight_s > 0 ? running->weighted_sum / running->weight_s : total.last;
    return total;
}

struct total totals_find(const struct totals *totals, const struct snapshot *snapshot,
                         enum metric_id metric, const char *const *labels)
{
    return totals_of_series(totals, snapshot_find(snapshot, 0, metric, labels));
}

double totals_sum_growth(const struct totals *totals, const struct snapshot *snapshot,
                         enum metric_id metric, const char *const *labels)
{
    double sum = NAN;
    EACH_SERIES (id, snapshot, metric, labels)
        if (!snapshot->series.items[id].stacked)
            sum = add_known(sum, totals_of_series(totals, id).growth);
    return sum;
}

void totals_free(struct totals *totals)
{
    steps_free(&totals->steps);
    free(totals->of.items);
}
