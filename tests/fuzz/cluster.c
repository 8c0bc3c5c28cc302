/* What the cluster's commands read: exporters' pages, HTTP requests, ClickHouse's replies, the
 * shipping cursor and a folder of recordings. Nothing here opens a socket. */
#include <string.h>

#include "base/clock.h"
#include "cluster/clickhouse/coarse_rollups.h"
#include "cluster/clickhouse/job_lookup.h"
#include "cluster/clickhouse/job_totals.h"
#include "cluster/clickhouse/refusal.h"
#include "cluster/clickhouse/store.h"
#include "cluster/folder/store.h"
#include "cluster/scrape/cores.h"
#include "cluster/scrape/page.h"
#include "cluster/scrape/target.h"
#include "cluster/scrape/target_series.h"
#include "cluster/server/api.h"
#include "cluster/server/pages.h"
#include "cluster/server/viewer.h"
#include "cluster/ship/cursor.h"
#include "fuzz.h"
#include "insight/fleet.h"
#include "render/prometheus.h"

#define TOKEN "open-sesame"

static char *copy_of(struct text text)
{
    return alloc_format("%.*s", (int)text.length, text.length ? text.start : "");
}

/* The first part is a target's address, and the others are its pages. */
void fuzz_scrape(struct text input)
{
    struct text part = {0};
    struct error why;
    scrape_target_list targets = {0};
    fuzz_next_part(&input, &part);
    char *address = copy_of(part);
    bool is_taken = scrape_targets_add(&targets, address, &why);
    struct claims claims = {0};
    struct core_sums sums = {0};
    struct target_series *target = target_series_new(
        (struct target_series_setting){.instance = is_taken ? targets.items->instance : "a:1",
                                       .max_series = 50,
                                       .claims = &claims});
    struct snapshot snapshot;
    snapshot_init(&snapshot);
    for (int64_t now_ns = NS_PER_SECOND; fuzz_next_part(&input, &part); now_ns += NS_PER_SECOND) {
        struct scrape_result *result = scrape_result_new(40);
        struct page *page = page_open(result);
        size_t half = part.length / 2;
        result->read_ns = now_ns;
        result->is_remote = input.length % 2;
        page_add(page, (struct text){part.start, half});
        page_add(page, (struct text){part.start + half, part.length - half});
        page_close(page);
        cores_add_sums(result, &sums);
        snapshot_clear_values(&snapshot);
        target_series_bind(target, result, &snapshot);
        target_series_record(target, result, &snapshot);
        scrape_result_free(result);
    }
    struct buffer text = {0};
    prometheus_write_sources(&text, &(struct prometheus_source){&snapshot, NULL}, 1);
    fuzz_check_exposition(&text);
    snapshot_free(&snapshot);
    target_series_free(target);
    claims_free(&claims);
    core_sums_free(&sums);
    scrape_targets_free(&targets);
    free(address);
}

static void add_fields(field_list *out, struct text list, char separator)
{
    for (struct text field, name; text_split(&list, separator, &field);) {
        if (!text_split(&field, '=', &name) || !name.length || !*name.start)
            continue;
        char *key = copy_of(name), *value = copy_of(field);
        fields_add(out, key, value);
        free(key);
        free(value);
    }
}

/* "METHOD PATH?A=B&C=D", a line of headers and one of cookies, both as "A=B;C=D", and the body. */
static struct request parse_request(struct text part)
{
    struct text line = {0}, path = {0}, headers = {0}, cookies = {0};
    text_split(&part, '\n', &line);
    text_split(&part, '\n', &headers);
    text_split(&part, '\n', &cookies);
    struct request request = {.method = copy_of(text_word(&line))};
    text_skip_prefix(&line, " ");
    text_split(&line, '?', &path);
    request.path = copy_of(path);
    add_fields(&request.arguments, line, '&');
    add_fields(&request.headers, headers, ';');
    add_fields(&request.cookies, cookies, ';');
    buffer_append(&request.body, part.start, part.length);
    return request;
}

static void check_reply(struct reply *reply)
{
    REQUIRE(reply->status && reply->type);
    EACH (header, reply->headers)
        REQUIRE(!strpbrk(header->value, "\r\n"));
    if (strcmp(reply->type, "application/json") == 0)
        fuzz_check_json(json_loadb(reply->body.bytes, reply->body.length, 0, NULL));
    reply_free(reply);
}

static const struct library *library(void)
{
    static struct library built_in;
    struct error why;
    REQUIRE(built_in.panels.count || library_load(&built_in, LIBRARY_OF_DASHBOARDS, NULL, &why));
    return &built_in;
}

/* A request with the header "User" goes to a server that is behind a proxy. */
static void answer(struct store *store, struct request *request)
{
    struct reply reply = {0};
    struct api api = {store, library(), "saved", 2, "$"};
    struct sign_on sign_on = {fields_find(&request->headers, "User") ? "User" : NULL,
                              LABELS("boss"), 1};
    if (viewer_identify(&sign_on, request, &reply))
        api_answer(&api, request, &reply);
    check_reply(&reply);
}

static void pass_guard(const struct request *request)
{
    static struct guard guard;
    struct address address;
    struct error why;
    struct reply reply = {0};
    REQUIRE(guard.token || (address_parse(&address, "127.0.0.1:1", &why) &&
                            guard_init(&guard, TOKEN, &address, &(string_list){0}, &why)));
    if (guard_check_host(&guard, request, &reply) && guard_check_origin(request, &reply)) {
        const char *given = fields_find(&request->headers, "Authorization");
        REQUIRE(guard_access(&guard, request) == ACCESS_NONE || (given && strstr(given, TOKEN)));
        pages_answer(&guard, request, &reply);
        REQUIRE(!strstr(buffer_text(&reply.body).start, "<x"));
    }
    check_reply(&reply);
}

/* The first part is a saved dashboard, and the others are requests. */
void fuzz_http(struct text input)
{
    static struct store *store;
    struct error why;
    if (!store)
        store = store_open_folder(FUZZ_DATA "/format-1/agent", fuzz_thresholds(), &why);
    struct text part;
    if (fuzz_next_part(&input, &part))
        REQUIRE(fuzz_write("saved/host.json", part));
    while (fuzz_next_part(&input, &part)) {
        struct request request = parse_request(part);
        pass_guard(&request);
        answer(store, &request);
        request_free(&request);
    }
}

/* A server can claim to have any number of pages, so it goes away in the end. */
#define MOST_REQUESTS 1000

static struct text replies;
static int requests;

/* The linker puts this in the place of the client's. */
__typeof__(clickhouse_send) __wrap_clickhouse_send;

enum clickhouse_status __wrap_clickhouse_send(struct clickhouse *client,
                                              const struct clickhouse_request *request,
                                              struct buffer *reply, struct error *why)
{
    (void)client;
    if (++requests > MOST_REQUESTS) {
        error_set(why, "the server is gone");
        return CLICKHOUSE_UNAVAILABLE;
    }
    if (request->rows.length)
        return CLICKHOUSE_DONE;
    struct text part = {"", 0};
    fuzz_next_part(&replies, &part);
    buffer_resize(reply, 0);
    bool is_refusal = text_skip_prefix(&part, "!");
    buffer_append(reply, part.start, part.length);
    if (!is_refusal)
        return CLICKHOUSE_DONE;
    struct clickhouse_options options = {"http://db", "jobvitals", "user", "secret", NULL, 1};
    return refusal_explain(&options, 400 + (long)part.length % 110, reply, why);
}

static void say_nothing(const char *format, ...)
{
    (void)format;
}

/* The first part is a request, or empty to set the database up, or "totals" to write those. The
 * others are the database's replies; "!" starts a refusal. */
static void look_up(struct clickhouse *client)
{
    struct error why;
    struct job_store *store = job_lookup_open(client);
    job_file_list files = {0};
    job_row_list rows = {0};
    store->find(store, (job_id_list){(const char *[]){"42"}, 1, 1}, &files, &why);
    store->list(store, &(struct job_filter){0}, &rows, &why);
    if (files.count) {
        struct summary *summary = summary_make(files, fuzz_thresholds());
        summary_read_profile(summary);
        fuzz_check_summary(summary);
    }
    job_rows_free(&rows);
    free(files.items);
    store->close(store);
}

void fuzz_clickhouse(struct text input)
{
    static struct clickhouse *client;
    struct error why;
    if (!client)
        client = clickhouse_open(&(struct clickhouse_options){.url = "http://127.0.0.1:1"}, &why);
    struct text part = {"", 0};
    fuzz_next_part(&input, &part);
    replies = input;
    requests = 0;
    if (!part.length) {
        struct schema schema;
        schema_prepare(client, &(struct schema_choices){.retention_days = {7}}, &schema, &why);
        return;
    }
    if (text_equals(part, "lookup")) {
        look_up(client);
        return;
    }
    if (text_equals(part, "renew")) {
        coarse_rollups_renew(client, &(struct schema){0}, true, &why);
        return;
    }
    if (text_equals(part, "totals")) {
        struct totals_writer writer = {client, &(struct schema){0}, fuzz_thresholds(), say_nothing,
                                       .host = "n1"};
        string_list jobs = {0};
        job_totals_write(&writer, &jobs, true, &why);
        string_list_free(&jobs);
        return;
    }
    struct store *store = store_open_clickhouse(client);
    struct request request = parse_request(part);
    answer(store, &request);
    request_free(&request);
    store->methods->close(store);
}

/* What was loaded must come back the same once it is saved. */
void fuzz_cursor(struct text input)
{
    struct cursor first, second;
    struct error why;
    REQUIRE(fuzz_write(CURSOR_FILE, input) && fuzz_write("node-1.jvr", input));
    cursor_load(&first, ".", "db");
    cursor_refresh(&first);
    REQUIRE(cursor_save(&first, &why));
    cursor_load(&second, ".", "db");
    EACH_UPLOAD (upload, &first)
        REQUIRE(cursor_has_sent(&second, upload->name) == upload->sent.is_whole);
    cursor_free(&first);
    cursor_free(&second);
}

static void make_rows(void)
{
    struct error why;
    struct batch batch = {.limit_bytes = SIZE_MAX};
    struct schema schema = {.retention_days = {RETENTION_FOREVER, RETENTION_FOREVER}};
    struct row_source *source =
        row_source_open(FUZZ_RECORDING, ROW_POSITION_START, fuzz_thresholds(), &why);
    while (source && row_source_read(source, &batch, &schema, true, &why) == ROWS_BATCH_FULL)
        batch_clear(&batch);
    batch_clear(&batch);
    row_source_close(source);
}

static void ask_folder(struct store *store, size_t choice)
{
    struct error why;
    json_t *hosts = store->methods->hosts(store, &why);
    int64_t first_s = json_integer_value(json_object_get(json_array_get(hosts, 0), "first"));
    struct scope scope = {.from_s = first_s & UINT32_MAX, .to_s = (first_s & UINT32_MAX) + 120};
    struct flame flame;
    flame_init(&flame);
    store->methods->flame(store, &scope, &flame, &why);
    flame_free(&flame);
    json_decref(store->methods->jobs(store, &scope, 10, &why));
    json_decref(fleet_json(store, &scope, 2, &why));
    scope.step_s = 1;
    EACH (measure, library()->panels.items[choice % library()->panels.count].measures) {
        struct store_lines lines;
        if (store->methods->measure(store, measure, &scope, &lines, &why))
            store_lines_free(&lines);
    }
    fuzz_check_json(store->methods->left_out(store));
    json_decref(hosts);
}

void fuzz_stores(struct text input)
{
    struct error why;
    fuzz_write_recording(input);
    make_rows();
    struct store *store = store_open_folder(".", fuzz_thresholds(), &why);
    REQUIRE(store);
    ask_folder(store, input.length);
    store->methods->close(store);
}
