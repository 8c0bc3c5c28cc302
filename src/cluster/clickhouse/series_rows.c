#include "cluster/clickhouse/series_rows.h"

#include <string.h>

#include "cluster/clickhouse/batch.h"
#include "cluster/overlaps.h"

static uint32_t read_string(struct series_rows *rows, struct wire_input *in, char **out)
{
    struct text text = field_get_text(in);
    uint32_t id = intern_add(&rows->strings, text.start, text.length);
    *out = (char *)intern_get(&rows->strings, id);
    return id;
}

/* Where the label that starts here ends; NULL unless it has the form name="value". */
static const char *end_of_label(const char *at)
{
    at += strcspn(at, "=");
    if (!*at || at[1] != '"')
        return NULL;
    for (at += 2; *at && *at != '"'; at++)
        at += *at == '\\' && at[1];
    return *at ? at + 1 : NULL;
}

/* The length of the labels before those that jobvitals appends. Anyone may have written the tables,
 * so it also stops before anything that is no label. */
static size_t measure_own_labels(const char *labels)
{
    const char *end = labels;
    for (const char *at = labels, *next; (next = end_of_label(at)); at = next + 1) {
        struct text label = {at, (size_t)(next - at)};
        if (text_skip_prefix(&label, "job_id=") || text_skip_prefix(&label, "run="))
            break;
        end = next;
        if (*next != ',')
            break;
    }
    return (size_t)(end - labels);
}

static const unsigned char *read_numbers(struct wire_input *in, size_t count, size_t size)
{
    in->failed |= wire_get_unsigned(in) != count;
    return wire_get_bytes(in, count * size);
}

static struct stored_series read_series(struct series_rows *rows, struct wire_input *in)
{
    struct stored_series one = {0};
    read_string(rows, in, &one.series.metric);
    one.host = read_string(rows, in, &one.origin.host);
    one.recording = read_string(rows, in, &one.series.labels) + 1;
    read_string(rows, in, &one.origin.job);
    one.series.own_bytes = measure_own_labels(one.series.labels);
    if (!*one.origin.job && !one.series.labels[one.series.own_bytes])
        one.recording = NODE_RECORDING;
    one.series.stacked = wire_get_fixed(in, 1);
    uint64_t kind = wire_get_fixed(in, 1);
    one.kind = kind > ROW_OF_BOARD ? ROW_OF_BOARD : (enum row_origin)kind;
    one.count = (uint32_t)wire_get_unsigned(in);
    one.slots = wire_get_bytes(in, one.count * sizeof(uint32_t));
    one.amounts = read_numbers(in, one.count, sizeof(double));
    one.seconds = read_numbers(in, one.count, sizeof(double));
    return one;
}

static int compare_hosts(const void *a, const void *b)
{
    const struct stored_series *one = a, *other = b;
    return COMPARE(one->host, other->host);
}

void series_rows_read(struct series_rows *rows, struct wire_input *in, const struct scope *scope)
{
    int64_t first_s = scope->from_s - scope->from_s % scope_slot_s(scope);
    while (in->rest.length && !in->failed) {
        struct stored_series one = read_series(rows, in);
        for (size_t row = 0; !in->failed && row < one.count; row++)
            in->failed = stored_series_slot_s(&one, row) < first_s ||
                         stored_series_slot_s(&one, row) >= scope->to_s;
        if (!in->failed) {
            *ARRAY_ADD(rows->series) = one;
            rows->count += one.count;
        }
    }
    ARRAY_SORT(rows->series, compare_hosts);
}

void series_rows_free(struct series_rows *rows)
{
    intern_free(&rows->strings);
    free(rows->series.items);
    *rows = (struct series_rows){0};
}
