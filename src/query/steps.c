#include "query/steps.h"

#include <math.h>

/* A large fall is a wrap or a new device: the growth is unknown, and counting starts afresh.
 * Some drivers show 0 while they are reconfigured, and the way back from that is no growth. */
static double advance_baseline(struct step *step, int64_t value)
{
    double growth = (double)(int64_t)((uint64_t)value - (uint64_t)step->baseline);
    if (step->has_baseline && counter_stepped_back(step->baseline, growth))
        return 0;
    bool is_back = step->before_zero && value >= step->before_zero;
    if (value || step->baseline)
        step->before_zero = value ? 0 : step->baseline;
    step->baseline = value;
    return step->has_baseline && growth >= 0 && !is_back ? growth : NAN;
}

/* Any fall of a user's counter is a reset. */
static double advance_real_baseline(struct step *step, const struct series *series)
{
    double growth = series_value(series) - series_decode_value(series, step->baseline);
    step->baseline = series->value;
    return step->has_baseline && growth >= 0 ? growth : NAN;
}

/* A counter with a clock keeps its baseline while it is absent, since the span stays known. */
static void advance(struct step *step, const struct series *series, double now_s)
{
    if (!series->present || isnan(now_s)) {
        step->growth = step->rate = step->span_s = NAN;
        step->has_baseline &= series->has_clock;
        return;
    }
    step->growth = series->scale == SERIES_REAL
                       ? advance_real_baseline(step, series)
                       : advance_baseline(step, series->value) * series->scale;
    step->span_s = now_s - step->baseline_s;
    if (isnan(step->growth) || step->span_s > 0)
        step->rate = step->growth / step->span_s;
    step->baseline_s = now_s;
    step->has_baseline = true;
}

/* What `advance` comes to for an integer that has not fallen, as nearly all are. */
static bool advance_usual(struct step *step, const struct series *series, double now_s)
{
    double span_s = now_s - step->baseline_s;
    if (!series->present || series->has_clock || !step->has_baseline || step->before_zero ||
        step->baseline < 0 || series->value < step->baseline || series->scale == SERIES_REAL ||
        span_s <= 0)
        return false;
    step->growth = (double)(series->value - step->baseline) * series->scale;
    step->span_s = span_s;
    step->rate = step->growth / span_s;
    step->baseline = series->value;
    step->baseline_s = now_s;
    return true;
}

bool steps_is_gap(double elapsed_s, double interval_s)
{
    return elapsed_s > 1.5 * interval_s + 1;
}

void steps_advance(struct steps *steps, const struct snapshot *snapshot)
{
    while (steps->of.count < snapshot->series.count)
        *ARRAY_ADD(steps->of) = (struct step){.growth = NAN, .span_s = NAN, .rate = NAN};
    const struct series *all = snapshot->series.items;
    double now_s = (double)snapshot->time_us / 1e6;
    struct step *step = steps->of.items;
    EACH (series, snapshot->series) {
        if (series->kind == METRIC_COUNTER && !advance_usual(step, series, now_s))
            advance(step, series, series->has_clock ? series_value(&all[series->clock]) : now_s);
        step++;
    }

    steps->elapsed_s = steps->samples ? (double)(snapshot->time_us - steps->time_us) / 1e6 : 0;
    if (!steps->samples || steps->meta_revision != snapshot->meta_revision)
        steps->interval_s = json_number_at(snapshot->meta, "interval_seconds");
    steps->meta_revision = snapshot->meta_revision;
    steps->after_gap = steps->samples && (snapshot->index != steps->index + 1 ||
                                          steps_is_gap(steps->elapsed_s, steps->interval_s));
    steps->samples++;
    steps->index = snapshot->index;
    steps->time_us = snapshot->time_us;
}

void steps_free(struct steps *steps)
{
    free(steps->of.items);
}
