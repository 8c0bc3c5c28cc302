#include "collect/custom/readings.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>

#include "base/array.h"
#include "base/hash_table.h"
#include "collect/prometheus_text.h"
#include "metric/columns.h"

#define MAX_KEY_BYTES 1024
/* Of a file's or a command's bare numbers, which no Prometheus metric can be called. */
#define BARE ""

struct reading_metric {
    char *name;
    bool is_declared_counter, is_declared_other, has_values;
    size_t position; /* among those that have had values */
    UT_hash_handle hh;
};

struct reading {
    char *key;
    const char *device; /* in the key */
    struct reading_metric *metric;
    const struct custom_rule *rule;
    size_t position; /* of its column in the rule */
    double value;
    int64_t time_ns;
    bool has_series;
    size_t series;
    UT_hash_handle hh;
};

static const struct custom_rule *find_rule(const struct readings *readings, struct text metric)
{
    EACH (rule, readings->source->rules)
        if (!rule->metric || text_equals(metric, rule->metric))
            return rule;
    return NULL;
}

static struct reading_metric *find_metric(struct readings *readings, struct text name)
{
    struct reading_metric *metric;
    HASH_FIND(hh, readings->metrics, name.start, name.length, metric);
    if (metric || HASH_COUNT(readings->metrics) >= CUSTOM_MAX_VALUES ||
        name.length > MAX_KEY_BYTES) {
        readings->has_too_many_values |= !metric;
        return metric;
    }
    metric = alloc_zeroed(1, sizeof *metric);
    metric->name = alloc_format("%.*s", (int)name.length, name.start);
    HASH_ADD_KEYPTR(hh, readings->metrics, metric->name, strlen(metric->name), metric);
    return metric;
}

static size_t place_metric(struct readings *readings, struct reading_metric *metric)
{
    for (const struct reading_metric *other = readings->metrics; !metric->has_values && other;
         other = other->hh.next)
        metric->position += other->has_values;
    metric->has_values = true;
    return metric->position;
}

static void store(struct readings *readings, struct text name, const char *device, double value,
                  int64_t now_ns)
{
    const struct custom_rule *rule = find_rule(readings, name);
    struct reading_metric *metric = rule ? find_metric(readings, name) : NULL;
    if (!metric)
        return;
    char *key = alloc_format("%s\n%.*s", metric->name, MAX_KEY_BYTES, device);
    struct reading *reading;
    HASH_FIND_STR(readings->values, key, reading);
    if (reading || HASH_COUNT(readings->values) >= CUSTOM_MAX_VALUES) {
        readings->has_too_many_values |= !reading;
        free(key);
    } else {
        reading = alloc_zeroed(1, sizeof *reading);
        *reading = (struct reading){
            .key = key, .device = key + strlen(metric->name) + 1, .metric = metric, .rule = rule};
        size_t position = place_metric(readings, metric);
        reading->position = rule->metric ? 0 : name.length ? position : readings->numbers;
        HASH_ADD_KEYPTR(hh, readings->values, key, strlen(key), reading);
    }
    if (reading) {
        reading->value = value * rule->scale;
        reading->time_ns = now_ns;
    }
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The same labels in any order are one device. */
static void write_device(struct buffer *out, struct text labels)
{
    string_list pairs = {0};
    for (struct text name, value; prometheus_next_label(&labels, &name, &value);)
        if (value.length)
            *ARRAY_ADD(pairs) = alloc_format("%.*s=%.*s", (int)name.length, name.start,
                                             (int)value.length, value.start);
    ARRAY_SORT(pairs, by_text);
    buffer_printf(out, "%s", "");
    EACH (pair, pairs)
        buffer_printf(out, "%s%s", out->length ? "," : "", *pair);
    string_list_free(&pairs);
}

static bool add_numbers(struct readings *readings, struct text line, int64_t now_ns,
                        struct error *why)
{
    double value;
    struct text rest = line, word;
    while ((word = text_word(&rest)).length)
        if (!prometheus_parse_number(word, &value))
            return error_set(why, "expected a number like 1.5, not \"%.*s\"",
                             (int)fmin((double)word.length, 40), word.start);
    /* Each line of a stream is a new reading of the same numbers. */
    if (readings->source->is_long_running)
        readings->numbers = 0;
    for (; (word = text_word(&line)).length && !readings->has_too_many_values;
         readings->numbers++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", readings->numbers);
        prometheus_parse_number(word, &value);
        store(readings, text_of(BARE), number, value, now_ns);
    }
    return true;
}

bool readings_next_line(struct text *lines, struct text *line)
{
    text_skip_byte_order_mark(lines);
    *line = (struct text){lines->start, 0};
    while (line->length < lines->length && line->start[line->length] != '\n' &&
           line->start[line->length] != '\r')
        line->length++;
    if (!lines->length)
        return false;
    *lines = (struct text){lines->start + line->length, lines->length - line->length};
    text_skip_prefix(lines, "\r");
    text_skip_prefix(lines, "\n");
    return true;
}

bool readings_are_bare(struct text lines)
{
    struct text first = {0};
    for (struct text line; !first.length && readings_next_line(&lines, &line);)
        first = text_word(&line);
    double value;

    return first.length &&
           (isdigit((unsigned char)*first.start) || prometheus_parse_number(first, &value));
}

static void declare(struct readings *readings, struct text name, const char *suffix,
                    bool is_counter)
{
    char *whole = alloc_format("%.*s%s", (int)name.length, name.start, suffix);
    struct reading_metric *metric =
        find_rule(readings, text_of(whole)) ? find_metric(readings, text_of(whole)) : NULL;
    if (metric) {
        metric->is_declared_counter = is_counter;
        metric->is_declared_other = !is_counter;
    }
    free(whole);
}

static void add_type(struct readings *readings, const struct prometheus_line *line)
{
    if (text_equals(line->type, "gauge"))
        declare(readings, line->name, "", false);
    for (const char *const *suffix = prometheus_counter_suffixes(line->type); *suffix; suffix++)
        if (strcmp(*suffix, "_total") != 0) /* which counts anyway */
            declare(readings, line->name, *suffix, true);
}

static bool add_line(struct readings *readings, struct text line, int64_t now_ns, struct error *why)
{
    if (readings_are_bare(line))
        return add_numbers(readings, line, now_ns, why);
    struct prometheus_line parsed;
    if (!prometheus_parse_line(line, &parsed, why))
        return false;
    if (parsed.kind == PROMETHEUS_SAMPLE) {
        struct buffer device = {0};
        write_device(&device, parsed.labels);
        store(readings, parsed.name, device.bytes, parsed.value, now_ns);
        buffer_free(&device);
    }
    if (parsed.kind == PROMETHEUS_TYPE)
        add_type(readings, &parsed);
    return true;
}

void readings_restart(struct readings *readings, bool keep_numbering)
{
    readings->line = 0;
    readings->numbers = keep_numbering ? readings->numbers : 0;
    readings->has_too_many_values &= keep_numbering;
}

void readings_add_lines(struct readings *readings, struct text lines, int64_t now_ns)
{
    for (struct text line; !readings->has_too_many_values && readings_next_line(&lines, &line);) {
        struct error why;
        readings->line++;

        bool sound = memchr(line.start, '\0', line.length)
                         ? error_set(&why, "it is not text; write ASCII or UTF-8")
                         : add_line(readings, line, now_ns, &why);
        if (!sound && !*readings->mistake.text)
            error_set(&readings->mistake, "line %zu: %.200s", readings->line,
                      text_make_printable(why.text));
    }
}

static bool is_rate(const struct reading *reading)
{
    const struct reading_metric *metric = reading->metric;
    if (reading->rule->handler != HANDLER_AUTOMATIC)
        return reading->rule->handler == HANDLER_CUMULATIVE_RATE;
    return metric->is_declared_counter ||
           (!metric->is_declared_other && fnmatch("*_total", metric->name, 0) == 0);
}

static bool is_per_device(const struct readings *readings, const struct reading *reading)
{
    const struct custom_rule *rule = reading->rule;
    if (rule->prefix || rule->handler == HANDLER_PER_DEVICE)
        return true;
    const char *pattern = readings->source->file;
    bool has_several = *reading->metric->name
                           ? *reading->device
                           : readings->numbers > 1 || (pattern && strpbrk(pattern, "*?["));
    return rule->handler == HANDLER_AUTOMATIC && !rule->columns.count && has_several;
}

/* Given names go to the values in their order. Bare numbers beyond a list of names get none. */
static char *name_column(const struct readings *readings, const struct reading *reading,
                         bool per_device)
{
    const struct custom_rule *rule = reading->rule;
    bool is_bare = !*reading->metric->name;
    const char *own = is_bare ? readings->name : reading->metric->name;
    if (rule->prefix)
        return is_bare || !reading->position ? alloc_string(rule->prefix)
                                             : alloc_format("%s%s_", rule->prefix, own);
    if (reading->position < rule->columns.count)
        return alloc_string(rule->columns.items[reading->position]);
    if (is_bare && rule->columns.count > 1)
        return NULL;
    return is_bare && rule->columns.count ? alloc_string(rule->columns.items[0])
                                          : alloc_format("%s%s", own, per_device ? "_" : "");
}

static size_t define_series(const struct readings *readings, const struct reading *reading,
                            struct snapshot *out)
{
    bool per_device = is_per_device(readings, reading), counts = is_rate(reading);
    char *column = name_column(readings, reading, per_device);
    if (!column)
        return SIZE_MAX;
    char *name = column_metric_name(column, counts);
    struct metric metric = {.name = name,
                            .kind = counts ? METRIC_COUNTER : METRIC_GAUGE,
                            .unit = reading->rule->unit ? reading->rule->unit : "",
                            .scale = SERIES_REAL};
    const char *const *labels =
        LABELS("collector", readings->name, "column", column, per_device ? "device" : NULL,
               *reading->device ? reading->device : "0");
    /* A stream's rates are over the times at which its lines came, however seldom that is. */
    bool has_clock = counts && readings->source->is_long_running;
    size_t clock =
        has_clock ? snapshot_intern(out, &metric_catalogue[METRIC_READING_TIME], labels) : 0;
    size_t id = snapshot_intern(out, &metric, labels);
    out->series.items[id].has_clock = has_clock;
    out->series.items[id].clock = clock;
    free(name);
    free(column);
    return id;
}

/* Values that share a column are added. */
bool readings_record(struct readings *readings, int64_t since_ns, struct snapshot *out)
{
    bool any = false;
    for (struct reading *reading = readings->values; reading; reading = reading->hh.next) {
        if (reading->time_ns < since_ns || !isfinite(reading->value))
            continue;
        if (!reading->has_series)
            reading->series = define_series(readings, reading, out);
        reading->has_series = any = true;
        if (reading->series == SIZE_MAX)
            continue;
        const struct series *series = &out->series.items[reading->series];
        double before = series_value(series);
        snapshot_set_real(out, reading->series, reading->value + (isnan(before) ? 0 : before));
        if (series->has_clock) {
            const struct series *clock = &out->series.items[series->clock];
            double time_s = fmax((double)reading->time_ns / 1e9, series_value(clock));
            snapshot_set(out, series->clock, llround(time_s / clock->scale));
        }
    }
    return any;
}

const char *readings_find_missing(const struct readings *readings)
{
    EACH (rule, readings->source->rules) {
        const struct reading_metric *metric = NULL;
        if (rule->metric)
            HASH_FIND_STR(readings->metrics, rule->metric, metric);
        if (rule->metric && (!metric || !metric->has_values))
            return rule->metric;
    }
    return NULL;
}

void readings_free(struct readings *readings)
{
    HASH_DRAIN (reading, readings->values) {
        free(reading->key);
        free(reading);
    }
    HASH_DRAIN (metric, readings->metrics) {
        free(metric->name);
        free(metric);
    }
}
