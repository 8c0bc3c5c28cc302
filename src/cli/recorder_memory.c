#include "cli/recorder_memory.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/worker.h"
#include "job/profile_scan.h"

#define PATIENCE_NS (2 * NS_PER_SECOND)

struct reading {
    struct worker worker;
    struct pool pool;
    const char *path;
    double wall_seconds;
    struct profile_culprits culprits;
    bool is_done;
};

static void read_file(void *state)
{
    struct reading *reading = state;
    int fd = file_open_regular(reading->path);
    if (fd >= 0)
        reading->culprits = profile_scan(fd, false, reading->wall_seconds, &reading->pool);
    file_close(&fd);
    worker_set_flag(&reading->worker, &reading->is_done);
}

static void destroy(void *state)
{
    struct reading *reading = state;
    pool_free(&reading->pool);
    free(reading);
}

void recorder_read_memory_holders(struct job_file *file)
{
    if (!file->has_profile || !file->path)
        return;
    struct reading *reading = alloc_zeroed(1, sizeof *reading);
    reading->path = pool_string(&reading->pool, file->path);
    reading->wall_seconds = job_file_figures(file)->wall_seconds;
    if (worker_start(&reading->worker, read_file, destroy, reading) &&
        worker_await_flag(&reading->worker, &reading->is_done, clock_now_ns() + PATIENCE_NS)) {
        file->memory_holders = reading->culprits.memory;
        file->gil_culprit = reading->culprits.gil;
        EACH (block, reading->pool.blocks)
            pool_keep(&file->pool, *block);
        reading->pool.blocks.count = 0;
    }
    worker_release(&reading->worker);
}
