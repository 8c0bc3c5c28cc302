/* One recording of a job as a row of a table of jobs, and a whole job from its rows.
 *
 * Times are in seconds since 1970, and what is unknown is null. A row has:
 *   job, host, run, source   its origin (query/points.h); source is 16 hexadecimal digits. Under
 *                            an agent, run is the job's instance, which a requeue changes
 *   user, name               "" if unknown
 *   start                    the job's start
 *   first, last              this file's first and last sample
 *   samples                  in this file
 *   ended, exit_code         whether the job ended in this file, and how
 *   interval_seconds
 *   cpu_limit, memory_limit_bytes, gpus (their number), gpu_name
 * These count from the job's start, so an agent's files of one run do not add up:
 *   wall_seconds, cpu_seconds, idle_core_seconds, memory_peak_bytes, io_read_bytes, io_write_bytes
 *   findings                 as in the summary
 * These cover this file alone, and add up. They are 0 without GPUs:
 *   gpu_seconds              the time over which the GPUs' utilisation is known, summed over them
 *   gpu_busy_seconds, idle_gpu_seconds   its two parts
 *   sm_seconds, sm_busy_seconds          the same for SM activity */
#pragma once

#include "insight/analysis.h"
#include "recording/reader.h"

/* In `waste`, an idle GPU weighs as much as this many idle cores. */
#define JOB_ROW_CORES_PER_GPU 32
/* A job that has not ended counts as running for this long after its last sample. */
#define JOB_ROW_SILENCE_S 300

/* A new row, of the samples that the reader has given to the analysis. NULL if there are none, or
 * if the recording is a node's. */
json_t *job_row_build(const struct reader *reader, const struct analysis *analysis,
                      const json_t *thresholds);

/* A new object from the rows of one job, of which there is at least one, in any order. Where two
 * monitors watched it on a host at once, the one that saw more counts. It has:
 *   job, user, name, gpu_name, exit_code
 *   hosts                    their names, sorted
 *   start, last, wall_seconds
 *   state                    "running", "ended", or "unknown" if its samples just stop
 *   cpu_limit, memory_limit_bytes, gpus, memory_peak_bytes   added up over the hosts
 *   cpu_seconds, idle_core_seconds, io_read_bytes, io_write_bytes, and the five of the GPUs
 *   cpu_efficiency, gpu_utilization, gpu_sm_activity         from 0 to 1
 *   waste                    idle core-hours, with idle GPU-hours weighed in
 *   findings                 one for each id, problems first, each with the `host` that it is from
 */
json_t *job_row_merge(const json_t *rows, double now_s);
/* A new array of at most `limit` such objects from the rows of many jobs, most wasteful first. */
json_t *job_row_merge_all(const json_t *rows, double now_s, size_t limit);
