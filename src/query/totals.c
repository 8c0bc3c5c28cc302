#include "query/totals.h"

#include "base/number.h"

struct running_total {
    struct total total;
    double weighted_sum, weight_s, growth_s;
};

static const struct total no_total = {NAN, NAN, NAN, NAN, NAN, NAN, 0};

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
        const struct step *step = &totals->steps.of.items[id];
        total->growth = add_known(total->growth, step->growth);
        running->growth_s += isnan(step->growth) ? 0 : step->span_s;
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
    total.rate = running->growth_s > 0 ? total.growth / running->growth_s : NAN;
    total.covered_s = isnan(total.growth) ? running->weight_s : running->growth_s;
    return total;
}

struct total totals_find(const struct totals *totals, const struct snapshot *snapshot,
                         enum metric_id metric, const char *const *labels)
{
    return totals_of_series(totals, snapshot_find(snapshot, 0, metric, labels));
}

/* Only its growth and its rate are filled in. */
static struct total add_up(const struct totals *totals, const struct snapshot *snapshot,
                           enum metric_id metric, const char *const *labels)
{
    struct total sum = no_total;
    EACH_SERIES (id, snapshot, metric, labels) {
        struct total one =
            snapshot->series.items[id].stacked ? no_total : totals_of_series(totals, id);
        sum.growth = add_known(sum.growth, one.growth);
        sum.rate = add_known(sum.rate, one.rate);
    }
    return sum;
}

double totals_sum_growth(const struct totals *totals, const struct snapshot *snapshot,
                         enum metric_id metric, const char *const *labels)
{
    return add_up(totals, snapshot, metric, labels).growth;
}

/* Hardware counters start at 0, so their last values hold all, even across a gap. */
double totals_derive(const struct totals *totals, const struct snapshot *snapshot,
                     const struct derived *figure, const char *const *labels)
{
    if (!figure->divisor_count)
        return add_up(totals, snapshot, figure->numerator, labels).rate;
    double divisor = 0;
    for (size_t i = 0; i < figure->divisor_count; i++)
        divisor += totals_find(totals, snapshot, figure->divisors[i], labels).last;
    return divisor > 0 ? totals_find(totals, snapshot, figure->numerator, labels).last / divisor
                       : NAN;
}

void totals_free(struct totals *totals)
{
    steps_free(&totals->steps);
    free(totals->of.items);
}
