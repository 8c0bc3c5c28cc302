#include "cluster/ship/file_order.h"

#include <sys/stat.h>

#include "base/parallel.h"
#include "cluster/clickhouse/tables.h"
#include "query/points.h"
#include "recording/reader.h"

#define FILES_WORTH_SORTING 100
#define NO_DAY INT64_MIN

struct dated_file {
    const char *path;
    size_t position;
    int64_t day;
};

/* A pipe can be read only once. */
static void find_day(void *context, void *item)
{
    (void)context;
    struct dated_file *file = item;
    struct stat status;
    struct error why;
    struct reader *reader = stat(file->path, &status) == 0 && S_ISREG(status.st_mode)
                                ? reader_open(file->path, &why)
                                : NULL;
    if (reader && reader_next(reader)) {
        const struct snapshot *first = reader_snapshot(reader);
        file->day = points_second_at(first->start_epoch_us, first->time_us) / SECONDS_PER_DAY;
    }
    reader_close(reader);
}

static int compare_days(const void *a, const void *b)
{
    const struct dated_file *one = a, *other = b;
    return one->day != other->day ? COMPARE(one->day, other->day)
                                  : COMPARE(one->position, other->position);
}

void file_order_by_day(const char **paths, size_t count)
{
    if (count < FILES_WORTH_SORTING)
        return;
    ARRAY(struct dated_file) files = {0};
    for (size_t i = 0; i < count; i++)
        *ARRAY_ADD(files) = (struct dated_file){paths[i], i, NO_DAY};
    parallel_for_each(files.items, count, sizeof *files.items, true, find_day, NULL);
    for (size_t i = 1; i < count; i++)
        if (files.items[i].day == NO_DAY)
            files.items[i].day = files.items[i - 1].day;
    ARRAY_SORT(files, compare_days);
    for (size_t i = 0; i < count; i++)
        paths[i] = files.items[i].path;
    free(files.items);
}
