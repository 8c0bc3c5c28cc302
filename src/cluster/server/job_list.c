/* The listings go into the reply as the text that they are stored as. Parsing them would take most
 * of a request's time and memory. */
#include "cluster/server/job_list.h"

#include <inttypes.h>

#include "cluster/server/job_csv.h"

struct json_rows {
    struct buffer jobs, arrays; /* each a JSON array that is still open, after its key */
};

static void start_item(struct buffer *list)
{
    if (list->bytes[list->length - 1] != '[')
        buffer_append_byte(list, ',');
}

/* Appends an object that has members, and leaves it open for one more. It takes the object over. */
static void put_open_object(struct buffer *out, json_t *object)
{
    exchange_put_json(out, object);
    out->bytes[out->length - 1] = ',';
}

static void take_as_json(void *context, struct text listing, const struct folded_array *array)
{
    struct json_rows *rows = context;
    struct buffer *list = array ? &rows->arrays : &rows->jobs;
    start_item(list);
    if (array) {
        json_t *totals = job_group_json(&array->totals, job_facet_names[FACET_ARRAY]);
        json_object_set_new(totals, "states", value_counts_json(array->states));
        json_put_number(totals, "memory_peak_bytes", array->memory_peak_bytes);
        put_open_object(list, totals);
        buffer_printf(list, "\"task\":");
    }
    buffer_append(list, listing.start, listing.length);
    if (array)
        buffer_append_byte(list, '}');
}

static void put_groups(struct buffer *out, job_group_list groups, enum job_facet by)
{
    buffer_printf(out, ",\"groups\":[");
    EACH (group, groups) {
        start_item(out);
        exchange_put_json(out, job_group_json(group, job_facet_names[by]));
    }
    buffer_append_byte(out, ']');
}

static void put_choices(struct buffer *out, const struct job_answer *answer)
{
    json_t *choices = json_object();
    for (enum job_facet facet = 0; facet < COUNT_OF(answer->choices); facet++)
        json_object_set_new(choices, job_facet_names[facet],
                            value_counts_json(answer->choices[facet]));
    buffer_printf(out, ",\"choices\":");
    exchange_put_json(out, choices);
}

void job_list_reply_json(struct store *store, struct job_query query, struct reply *reply,
                         struct error *why)
{
    struct json_rows rows = {0};
    struct job_answer answer = {0};
    struct buffer *out = &rows.jobs;
    buffer_printf(out, "{\"from\":%" PRId64 ",\"to\":%" PRId64 ",\"jobs\":[", query.scope.from_s,
                  query.scope.to_s);
    buffer_printf(&rows.arrays, ",\"arrays\":[");
    query.counts = query.most_groups || query.folds_arrays || query.lists_choices;
    query.take = take_as_json;
    query.context = &rows;
    if (store->methods->query_jobs(store, &query, &answer, why)) {
        buffer_append_byte(out, ']');
        if (query.counts)
            buffer_printf(out, ",\"matched\":%zu", answer.matched);
        buffer_append_byte(&rows.arrays, ']');
        if (query.folds_arrays)
            buffer_append(out, rows.arrays.bytes, rows.arrays.length);
        if (query.most_groups)
            put_groups(out, answer.groups, query.by);
        if (query.lists_choices)
            put_choices(out, &answer);
        buffer_append_byte(out, '}');
        reply_with_body(reply, "application/json", out);
    }
    buffer_free(&rows.jobs);
    buffer_free(&rows.arrays);
    job_answer_free(&answer);
}

static void take_as_csv(void *table, struct text text, const struct folded_array *none)
{
    (void)none;
    json_t *listing = json_loadb(text.start, text.length, 0, NULL);
    job_csv_put_job(table, listing);
    json_decref(listing);
}

/* A file has no place for a remark that it is incomplete, so too many rows are refused. */
void job_list_reply_csv(struct store *store, struct job_query query, struct reply *reply,
                        struct error *why)
{
    struct buffer text = {0};
    struct table table = {.out = open_memstream(&text.bytes, &text.length), .format = TABLE_CSV};
    if (!table.out)
        abort();
    bool has_groups = query.most_groups;
    query.most_rows = has_groups ? 0 : STORE_MAX_JOBS_EXPORTED;
    query.most_groups = has_groups ? STORE_MAX_JOBS_EXPORTED + 1 : 0;
    query.counts = query.lists_all_or_none = !has_groups;
    query.take = take_as_csv;
    query.context = &table;
    if (!has_groups)
        job_csv_start_jobs(&table);
    struct job_answer answer = {0};
    bool has_answered = store->methods->query_jobs(store, &query, &answer, why);
    if (has_groups)
        job_csv_put_groups(&table, answer.groups, query.by);
    table_finish(&table);
    fclose(table.out);
    if (has_answered &&
        (has_groups ? answer.groups.count : answer.matched) > STORE_MAX_JOBS_EXPORTED) {
        reply_with_error(reply, HTTP_BAD_REQUEST,
                         "the export would have more than %d rows; choose a shorter range, a "
                         "filter, or groups",
                         STORE_MAX_JOBS_EXPORTED);
    } else if (has_answered) {
        text.capacity = text.length + 1;
        reply_with_body(reply, "text/csv; charset=utf-8", &text);
        fields_add(&reply->headers, "Content-Disposition", "attachment; filename=\"jobs.csv\"");
    }
    buffer_free(&text);
    job_answer_free(&answer);
}
