/* The figures of the live meter, for a cell that has run for a while. They go as packets of JSON to
 * a child that presents them, python/jobvitals/meter_presenter.py, which lives until the cell ends.
 */
#pragma once

#include "cli/recorder.h"
#include "insight/cell_activity.h"
#include "insight/memory_trend.h"

struct meter_gpu {
    double index, load, used_bytes, size_bytes;
    struct memory_trend trend;
};

/* What is known of the running cell. */
struct metered_cell {
    int64_t index, started_ns, next_ns;
    int64_t measured_us; /* when a sample or a measurement gave memory_bytes */
    double memory_bytes;
    bool has_tried_presenter;
    struct cgroup group;
    struct memory_trend trend;
    struct cell_activity activity;
    ARRAY(struct meter_gpu) gpus;
};

struct meter {
    struct recorder *recorder;
    string_list command; /* of the presenter, and NULL; empty while the meter is off */
    bool has_cell;
    struct metered_cell cell;
    int presenter_fd;
    pid_list presenters; /* not yet waited for */
};

void meter_init(struct meter *meter, struct recorder *recorder);
/* An array of words turns the meter on, and anything else turns it off. */
void meter_set_presenter(struct meter *meter, const json_t *command);
void meter_start_cell(struct meter *meter, const json_t *cell);
void meter_end_cell(struct meter *meter);
/* After the recorder has taken a sample in. */
void meter_add_sample(struct meter *meter);
/* Call often. A measurement that it has had already only keeps the line moving. */
void meter_add_measurement(struct meter *meter, const struct job_reading *latest);
void meter_close(struct meter *meter);
