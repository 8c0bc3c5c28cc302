/* jobvitals push: uploads recordings to ClickHouse. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cluster/commands.h"
#include "cli/cluster/database.h"
#include "cluster/ship/file_order.h"
#include "cluster/ship/upload.h"

/* Where a line of progress cannot be overwritten. */
#define LOGGED_PROGRESS_NS (5 * NS_PER_SECOND)

static struct {
    bool is_quiet, only_sets_up;
    const char *config;
} given;

static const struct cli_option options[] = {
    {OPTION_FLAG("quiet", &given.is_quiet, "tell only of trouble"), .letter = 'q'},
    {OPTION_FLAG("setup", &given.only_sets_up,
                 "only set the database up, so that no FILE is needed")},
    {OPTION_CONFIG(&given.config, "findings.yaml")},
    {OPTION_GROUP(database_options)},
    {OPTION_GROUP(database_setup_options)},
    {0},
};

static struct {
    struct operands paths;
    size_t failures;
    int64_t shown_ns;
} progress;

static void show_progress(size_t position, double share, uint64_t points)
{
    bool is_terminal = isatty(STDERR_FILENO);
    if (given.is_quiet || (!is_terminal && clock_now_ns() - progress.shown_ns < LOGGED_PROGRESS_NS))
        return;
    cli_show_progress("file %zu of %zu: %.0f%%, %" PRIu64 " points", position + 1,
                      progress.paths.count, 100 * share, points);
    progress.shown_ns = clock_now_ns();
}

static void report_file(size_t position, enum upload_status status, uint64_t points)
{
    if (status != UPLOAD_FAILED && !given.is_quiet)
        cli_warn("%s: sent %" PRIu64 " points (file %zu of %zu)", progress.paths.items[position],
                 points, position + 1, progress.paths.count);
    progress.failures += status != UPLOAD_WHOLE;
}

static int push(struct operands paths)
{
    const struct schema_choices *setup;
    struct uploader uploader = {.client = database_open_for_writing(&setup),
                                .say = cli_warn,
                                .progress = show_progress,
                                .finished = report_file};
    if (!uploader.client)
        cli_usage_error("give --clickhouse URL");
    if (given.only_sets_up == (paths.count > 0))
        cli_usage_error(given.only_sets_up ? "--setup takes no recording" : "give a recording");
    json_t *thresholds = cli_load_thresholds(given.config);
    uploader.thresholds = thresholds;
    struct error why;
    if (!schema_prepare(uploader.client, setup, &uploader.schema, &why))
        cli_fail(&why);

    file_order_by_day((const char **)paths.items, paths.count);
    progress.paths = paths;
    progress.shown_ns = clock_now_ns();
    size_t finished = upload_recordings(&uploader, (const char *const *)paths.items, paths.count);
    if (finished < paths.count)
        cli_fail_with("stopped at file %zu of %zu; it is safe to push them all again", finished + 1,
                      paths.count);
    if (progress.failures && paths.count > 1)
        cli_warn("%zu of %zu files were not sent in full", progress.failures, paths.count);
    bool is_finished = upload_finish(&uploader, given.only_sets_up);
    json_decref(thresholds);
    clickhouse_close(uploader.client);
    return progress.failures || !is_finished ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct cli_command push_command = {
    .usage = "--clickhouse URL [OPTION]... FILE...",
    .about = "Uploads recordings to ClickHouse, and makes or migrates its tables. It is safe to "
             "repeat.",
    .options = options,
    .operands = RECORDINGS(0, ANY_NUMBER, NULL), /* --setup needs none */
    .run = push,
};
