#include "insight/memory_trend.h"

#include <math.h>

#include "base/array.h"

/* The latest 2 s are tried first, then twice as long a window, and so on up to 17 minutes. */
#define SHORTEST_WINDOW_S 2.0
#define WINDOWS 10
#define LONGEST_WINDOW_S (SHORTEST_WINDOW_S * (1 << (WINDOWS - 1)))
#define CLOSEST_POINTS_S 0.1
/* Each slice of a window must bring this much of an even share of the rise, so one step is none. */
#define SLICES 4
#define STEADINESS 0.3
/* A rise is carried forward by at most so many times its window. */
#define MOST_WINDOWS_AHEAD 30
/* A rise that stays under a peak of the last so many windows is a tooth of a saw. */
#define WINDOWS_OF_SAW 8

void memory_trend_add(struct memory_trend *trend, double time_s, double bytes)
{
    size_t count = trend->points.count;
    if (isnan(bytes) ||
        (count && time_s - trend->points.items[count - 1].time_s < CLOSEST_POINTS_S))
        return;
    if (count && time_s - trend->points.items[0].time_s > 2 * LONGEST_WINDOW_S)
        ARRAY_KEEP(point, trend->points, time_s - point->time_s <= 1.5 * LONGEST_WINDOW_S);
    *ARRAY_ADD(trend->points) = (struct memory_point){time_s, bytes};
}

/* Of the points after `from_s` and up to `to_s`. NaN if there are none. */
struct extremes {
    double least, most;
};

static struct extremes find_extremes(const struct memory_trend *trend, double from_s, double to_s)
{
    struct extremes found = {NAN, NAN};
    for (size_t i = ARRAY_FIRST_WHERE(point, trend->points, point->time_s > from_s);
         i < trend->points.count && trend->points.items[i].time_s <= to_s; i++) {
        found.least = fmin(found.least, trend->points.items[i].bytes);
        found.most = fmax(found.most, trend->points.items[i].bytes);
    }
    return found;
}

/* In bytes a second, or NaN. It follows the slices' floors, which temporaries do not move. */
static double find_rise(const struct memory_trend *trend, double now_s, double window_s)
{
    double floors[SLICES], slice_s = window_s / SLICES, from_s = now_s - window_s;
    for (int slice = 0; slice < SLICES; slice++)
        floors[slice] =
            find_extremes(trend, from_s + slice * slice_s, now_s - (SLICES - 1 - slice) * slice_s)
                .least;
    double even_share = (floors[SLICES - 1] - floors[0]) / (SLICES - 1);
    bool is_steady = even_share > 0;
    for (int slice = 1; slice < SLICES; slice++)
        is_steady &= floors[slice] - floors[slice - 1] >= STEADINESS * even_share;
    double top = find_extremes(trend, now_s - slice_s, now_s).most;
    bool has_levelled_off = top <= find_extremes(trend, from_s, now_s - slice_s).most;
    if (!is_steady || has_levelled_off ||
        find_extremes(trend, now_s - WINDOWS_OF_SAW * window_s, from_s).most > top - even_share)
        return NAN;
    return even_share / slice_s;
}

double memory_trend_seconds_left(const struct memory_trend *trend, double room_bytes)
{
    if (!trend->points.count)
        return NAN;
    double now_s = trend->points.items[trend->points.count - 1].time_s;
    for (int doublings = 0; doublings < WINDOWS; doublings++) {
        double window_s = ldexp(SHORTEST_WINDOW_S, doublings);
        double left_s = room_bytes / find_rise(trend, now_s, window_s);
        if (left_s <= MOST_WINDOWS_AHEAD * window_s)
            return left_s;
    }
    return NAN;
}

void memory_trend_free(struct memory_trend *trend)
{
    free(trend->points.items);
    *trend = (struct memory_trend){0};
}
