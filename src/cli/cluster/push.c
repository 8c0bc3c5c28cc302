/* jobvitals push: uploads recordings to ClickHouse. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cluster/commands.h"
#include "cli/cluster/database.h"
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
    size_t file_number, file_count;
    int64_t shown_ns;
} progress;

static void show_progress(double share, uint64_t points)
{
    bool is_terminal = isatty(STDERR_FILENO);
    if (given.is_quiet || (!is_terminal && clock_now_ns() - progress.shown_ns < LOGGED_PROGRESS_NS))
        return;
    cli_show_progress("file %zu of %zu: %.0f%%, %" PRIu64 " points", progress.file_number,
                      progress.file_count, 100 * share, points);
    progress.shown_ns = clock_now_ns();
}

static bool push_file(struct uploader *uploader, const char *path)
{
    uint64_t points = 0;
    progress.file_number++;
    enum upload_status status = upload_recording(uploader, path, &points);
    if (status == UPLOAD_NO_SERVER)
        cli_fail_with("stopped at file %zu of %zu; it is safe to push them all again",
                      progress.file_number, progress.file_count);
    if (status != UPLOAD_FAILED && !given.is_quiet)
        cli_warn("%s: sent %" PRIu64 " points (file %zu of %zu)", path, points,
                 progress.file_number, progress.file_count);
    return status == UPLOAD_WHOLE;
}

static int push(struct operands paths)
{
    const struct schema_choices *setup;
    struct uploader uploader = {
        .client = database_open_for_writing(&setup), .say = cli_warn, .progress = show_progress};
    if (!uploader.client)
        cli_usage_error("give --clickhouse URL");
    if (given.only_sets_up == (paths.count > 0))
        cli_usage_error(given.only_sets_up ? "--setup takes no recording" : "give a recording");
    json_t *thresholds = cli_load_thresholds(given.config);
    uploader.thresholds = thresholds;
    struct error why;
    if (!schema_prepare(uploader.client, setup, &uploader.schema, &why))
        cli_fail(&why);

    int failures = 0;
    progress.file_count = paths.count;
    progress.shown_ns = clock_now_ns();
    EACH (path, paths)
        failures += !push_file(&uploader, *path);
    if (failures && paths.count > 1)
        cli_warn("%d of %zu files were not sent in full", failures, paths.count);
    bool has_totals = upload_totals(&uploader, given.only_sets_up);
    json_decref(thresholds);
    clickhouse_close(uploader.client);
    return failures || !has_totals ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct cli_command push_command = {
    .usage = "--clickhouse URL [OPTION]... FILE...",
    .about = "Uploads recordings to ClickHouse, and makes or migrates its tables. It is safe to "
             "repeat.",
    .options = options,
    .operands = RECORDINGS(0, ANY_NUMBER, NULL), /* --setup needs none */
    .run = push,
};
