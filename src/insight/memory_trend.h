/* Whether memory, in RAM or on a GPU, is rising towards its limit right now. */
#pragma once

#include "base/alloc.h"

struct memory_point {
    double time_s, bytes;
};

/* Zero is the state before the first point. It keeps only as many as it can use. */
struct memory_trend {
    ARRAY(struct memory_point) points;
};

/* Times must not fall. NaN bytes are left out. */
void memory_trend_add(struct memory_trend *trend, double time_s, double bytes);
/* In how many seconds the present rise takes another `room_bytes`. NaN if there is no steady rise,
 * or if it has been seen for too short a time to say what happens so much later. */
double memory_trend_seconds_left(const struct memory_trend *trend, double room_bytes);
void memory_trend_free(struct memory_trend *trend);
