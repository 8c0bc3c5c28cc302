#include "query/stats_log.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/text.h"
#include "query/steps.h"

#define MAX_FIELDS 64
#define MAX_SECONDS 1e12

struct fields {
    struct text of[MAX_FIELDS];
    size_t count;
};

struct parser {
    struct stats_log *log;
    const struct stats_column *columns;
    char header_line[STATS_LOG_MAX_LINE_BYTES];
    struct fields header, row;
    struct error row_error;
};

static void split(const char *line, struct fields *out)
{
    struct text rest = text_of(line);
    text_skip_byte_order_mark(&rest);
    out->count = 0;
    for (struct text word; out->count < MAX_FIELDS && (word = text_word(&rest)).length;)
        out->of[out->count++] = word;
}

static size_t position_of(const struct fields *header, const char *name)
{
    for (size_t i = 0; name && i < header->count; i++)
        if (text_equals(header->of[i], name))
            return i;
    return SIZE_MAX;
}

/* A column that the log lacks is absent, and no error. */
static bool get_number(struct parser *parser, const char *name, double *value)
{
    size_t position = position_of(&parser->header, name);
    *value = NAN;
    if (position == SIZE_MAX)
        return true;
    struct text field = parser->row.of[position];
    char *end;
    *value = strtod(field.start, &end);
    return end == field.start + field.length ||
           error_set(&parser->row_error, "%s is \"%.*s\", which is not a number like 1.5", name,
                     (int)field.length, field.start);
}

static void get_text(const struct parser *parser, const char *name, char *out, size_t size)
{
    size_t position = position_of(&parser->header, name);
    text_copy(position == SIZE_MAX ? text_of("") : parser->row.of[position], out, size);
    text_make_printable(out);
}

static struct stats_device *find_or_add_device(struct parser *parser)
{
    struct stats_log *log = parser->log;
    struct stats_device device = {0};
    get_text(parser, "uuid", device.id, sizeof device.id);
    EACH (known, log->devices)
        if (strcmp(known->id, device.id) == 0)
            return known;
    if (log->devices.count == STATS_LOG_MAX_DEVICES)
        return NULL;
    get_text(parser, "gpu", device.number, sizeof device.number);
    get_text(parser, "device", device.name, sizeof device.name);
    for (const struct stats_column *from = parser->columns; from->name; from++) {
        struct column *column = ARRAY_ADD(device.trace.columns);
        *column = (struct column){.limit = NAN, .spans_interval = from->spans_interval};
        text_copy(text_of(from->unit), column->unit, sizeof column->unit);
        text_copy(text_of(from->name), column->name, sizeof column->name);
    }
    if (log->devices.count == 0) {
        get_text(parser, "job", log->job, sizeof log->job);
        get_text(parser, "time", log->started, sizeof log->started);
    }
    *ARRAY_ADD(log->devices) = device;
    return &log->devices.items[log->devices.count - 1];
}

static bool take_row(struct parser *parser)
{
    double time_s, interval_s, values[MAX_FIELDS], limits[MAX_FIELDS];
    if (parser->row.count != parser->header.count)
        return error_set(&parser->row_error, "it has %zu fields, and the header %zu",
                         parser->row.count, parser->header.count);
    if (!get_number(parser, "elapsed_s", &time_s) || !get_number(parser, "interval_s", &interval_s))
        return false;
    for (size_t i = 0; parser->columns[i].name; i++)
        if (!get_number(parser, parser->columns[i].name, &values[i]) ||
            !get_number(parser, parser->columns[i].limit_name, &limits[i]))
            return false;
    struct stats_device *device = find_or_add_device(parser);
    if (!device)
        return error_set(&parser->row_error, "a log holds at most %d GPUs", STATS_LOG_MAX_DEVICES);

    struct trace *trace = &device->trace;
    double elapsed_s = time_s - trace_end_s(trace);
    if (!(elapsed_s >= 0 && time_s < MAX_SECONDS))
        return error_set(&parser->row_error, "its time does not follow the row before");
    bool follows = trace->rows.count > 0;

    for (size_t i = 0; parser->columns[i].name; i++)
        if (isfinite(limits[i]))
            trace->columns.items[i].limit = limits[i];
    trace_add(trace, time_s, follows && steps_is_gap(elapsed_s, interval_s), values);
    return true;
}

static bool take_header(struct parser *parser, const char *line, const char *path,
                        struct error *why)
{
    const char *carriage_return = strchr(line, '\r');
    if (carriage_return && carriage_return[strspn(carriage_return, "\r\n")])
        return error_set(why, "%s has CR alone as its line end; save it with LF or CRLF", path);
    snprintf(parser->header_line, sizeof parser->header_line, "%s", line);
    split(parser->header_line, &parser->header);
    if (position_of(&parser->header, "elapsed_s") != SIZE_MAX &&
        position_of(&parser->header, parser->columns[0].name) != SIZE_MAX)
        return true;
    return error_set(
        why,
        "%s is not a log of this jobstats: its first line should name the columns "
        "elapsed_s and %s, in UTF-8, without quotes, and with tabs or spaces between them",
        path, parser->columns[0].name);
}

static bool take_lines(struct parser *parser, gzFile file, const char *path, size_t max_rows,
                       struct error *why)
{
    char line[STATS_LOG_MAX_LINE_BYTES];
    size_t rows = 0, skipped = 0;
    struct error first_skipped = {0};
    for (size_t number = 1; (!max_rows || rows < max_rows) && gzgets(file, line, sizeof line);
         number++) {
        bool garbled = !strchr(line, '\n') && !gzeof(file);
        if (garbled && parser->header.count == 0)
            return error_set(
                why, "%s is not a log: its first line is not text, or is over %d bytes up to an LF",
                path, STATS_LOG_MAX_LINE_BYTES - 2);
        /* The rest of a garbled line comes in further pieces, which fail as rows of their own. */
        if (garbled)
            error_set(&parser->row_error, "it is not text, or is too long");
        split(line, &parser->row);
        if (parser->row.count == 0 && !garbled)
            continue;
        if (parser->header.count == 0) {
            if (!take_header(parser, line, path, why))
                return false;
        } else if (!garbled && take_row(parser)) {
            rows++;
        } else if (skipped++ == 0) {
            error_set(&first_skipped, "%s:%zu: %s", path, number, parser->row_error.text);
            text_make_printable(first_skipped.text);
        }
    }
    int status;
    const char *message = gzerror(file, &status);
    if (rows == 0 && status != Z_OK)
        return error_set(why, "cannot read %s", message);
    if (rows == 0)
        return skipped ? error_set(why, "%s", first_skipped.text)
                       : error_set(why, "%s holds no samples", path);
    if (status != Z_OK)
        error_set(&parser->log->damage, "%s; the rows before that are drawn", message);
    else if (skipped)
        error_set(&parser->log->damage, "%s; %zu line(s) left out", first_skipped.text, skipped);
    return true;
}

bool stats_log_read(struct stats_log *log, const char *path, enum stats_log_kind kind,
                    size_t max_rows, struct error *why)
{
    *log = (struct stats_log){0};
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return error_system(why, "cannot read %s", path);
    struct parser parser = {.log = log, .columns = stats_log_layouts[kind].columns};
    bool done = take_lines(&parser, file, path, max_rows, why);
    gzclose(file);
    if (!done)
        stats_log_free(log);
    return done;
}

void stats_log_free(struct stats_log *log)
{
    EACH (device, log->devices)
        trace_free(&device->trace);
    free(log->devices.items);
    *log = (struct stats_log){0};
}
