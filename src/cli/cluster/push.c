/* jobvitals push: uploads recordings to ClickHouse. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "cli/cluster/commands.h"
#include "cli/cluster/database_setup.h"
#include "cluster/clickhouse/backoff.h"
#include "cluster/clickhouse/feed.h"

#define BATCH_BYTES ((size_t)(2 * MIB))
#define ATTEMPTS 6
#define FIRST_RETRY_NS (250 * NS_PER_MS)
#define LONGEST_RETRY_NS (4 * NS_PER_SECOND)
/* Where a line of progress cannot be overwritten. */
#define LOGGED_PROGRESS_NS (5 * NS_PER_SECOND)

static const char help[] =
    "Usage: jobvitals push --clickhouse URL [OPTION]... FILE...\n\n"
    "Uploads recordings to ClickHouse, and makes or migrates its tables. It is safe to repeat.\n\n"
    "  -q, --quiet                          tell only of trouble\n"
    "      --setup                          only set the database up, so that no FILE is needed\n"
    "      --config DIR                     a further folder with a findings.yaml\n" SETUP_HELP;

struct push {
    struct database_setup setup;
    struct clickhouse *client;
    struct schema schema;
    json_t *thresholds;
    bool is_quiet;
    int file_number, file_count;

    bool shows_progress; /* on the terminal's current line */
    int64_t logged_ns;
};

static void clear_progress(struct push *push)
{
    if (push->shows_progress)
        fputs("\r\033[K", stderr);
    push->shows_progress = false;
}

static void show_progress(struct push *push, const struct feed *feed)
{
    bool is_terminal = isatty(STDERR_FILENO);
    if (push->is_quiet || (!is_terminal && clock_now_ns() - push->logged_ns < LOGGED_PROGRESS_NS))
        return;
    clear_progress(push);
    fprintf(stderr, "file %d of %d: %.0f%%, %" PRIu64 " points%s", push->file_number,
            push->file_count, 100 * reader_progress(feed_reader(feed)), feed_counts(feed).points,
            is_terminal ? "" : "\n");
    push->shows_progress = is_terminal;
    push->logged_ns = clock_now_ns();
}

/* False if the server refuses these rows. If it stays away, the other files have no hope either. */
static bool deliver(struct push *push, struct batch *batch, struct error *why)
{
    for (int attempt = 1;; attempt++) {
        enum clickhouse_status status = batch_send(batch, push->client, &push->schema, why);
        if (status == CLICKHOUSE_DONE || status == CLICKHOUSE_REFUSED)
            return status == CLICKHOUSE_DONE;
        clear_progress(push);
        if (attempt == ATTEMPTS || status == CLICKHOUSE_NO_SCHEMA) {
            cli_warn("%s", why->text);
            cli_warn("stopped at file %d of %d; it is safe to push them all again",
                     push->file_number, push->file_count);
            cli_exit(EXIT_FAILURE);
        }
        if (attempt == 1)
            cli_warn("%s; trying again", why->text);
        clock_sleep_ns(backoff_ns(attempt, FIRST_RETRY_NS, LONGEST_RETRY_NS));
    }
}

static bool send_all(struct push *push, struct feed *feed, const char *path)
{
    struct batch batch = {.limit_bytes = BATCH_BYTES};
    struct error unread, refused;
    enum feed_status status = FEED_BATCH_FULL;
    bool is_taken = true;
    while (status == FEED_BATCH_FULL && is_taken) {
        status = feed_read(feed, &batch, &push->schema, true, &unread);
        is_taken = deliver(push, &batch, &refused);
        show_progress(push, feed);
    }
    batch_clear(&batch);
    clear_progress(push);
    if (!is_taken)
        cli_warn("%s: %s", path, refused.text);
    if (status == FEED_FAILED)
        cli_warn("%s", unread.text);
    return is_taken && status == FEED_AT_END;
}

/* Damage is told of, but is no failure: all that the file still holds has been sent. */
static bool report(const struct push *push, const struct feed *feed, const char *path)
{
    json_t *losses = reader_losses(feed_reader(feed)), *loss;
    size_t index;
    json_array_foreach (losses, index, loss)
        cli_warn("%s: %s", path, json_string_value(loss));
    json_decref(losses);
    struct error why;
    bool is_whole = !feed_explain_left_out(feed, &push->schema, &why);
    if (!is_whole)
        cli_warn("%s", why.text);
    if (!push->is_quiet)
        cli_warn("%s: sent %" PRIu64 " points (file %d of %d)", path, feed_counts(feed).points,
                 push->file_number, push->file_count);
    return is_whole;
}

static bool push_file(struct push *push, const char *path)
{
    struct error why;
    struct feed *feed = feed_open(path, FEED_START, push->thresholds, &why);
    if (!feed)
        cli_warn("%s", why.text);
    bool is_whole = feed && send_all(push, feed, path) && report(push, feed, path);
    feed_close(feed);
    return is_whole;
}

int command_push(int argc, char **argv)
{
    static const struct option options[] = {SETUP_OPTIONS,
                                            {"quiet", no_argument, NULL, 'q'},
                                            {"setup", no_argument, NULL, 'S'},
                                            {"config", required_argument, NULL, 'C'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    static struct push push;
    const char *config = NULL;
    bool only_sets_up = false;
    for (int option; (option = cli_next_option(argc, argv, "q", options, help)) != -1;) {
        push.is_quiet |= option == 'q';
        only_sets_up |= option == 'S';
        config = option == 'C' ? optarg : config;
        database_setup_take_option(&push.setup, option);
    }
    if (!(push.client = database_setup_open(&push.setup)))
        cli_usage_error("give --clickhouse URL");
    push.file_count = argc - optind;
    if (only_sets_up == (push.file_count > 0))
        cli_usage_error(only_sets_up ? "--setup takes no recording" : "give a recording");
    push.thresholds = cli_load_thresholds(config);
    struct error why;
    if (!schema_prepare(push.client, &push.setup.wishes, &push.schema, &why))
        cli_fail(&why);

    int failures = 0;
    push.logged_ns = clock_now_ns();
    for (push.file_number = 1; push.file_number <= push.file_count; push.file_number++)
        failures += !push_file(&push, argv[optind + push.file_number - 1]);
    if (failures && push.file_count > 1)
        cli_warn("%d of %d files were not sent in full", failures, push.file_count);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
