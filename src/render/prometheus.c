#include "render/prometheus.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "metric/derived.h"

struct line {
    const char *name;
    enum metric_kind kind;
    char *const *labels; /* may be NULL */
    const char *job;     /* may be NULL */
    double value;
    bool is_real;
    size_t order;
};

typedef ARRAY(struct line) line_list;

void prometheus_write_labels(struct buffer *out, char *const *labels)
{
    for (char *const *label = labels; label && *label; label += 2) {
        buffer_printf(out, "%s%s=\"", label == labels ? "" : ",", label[0]);
        /* Labels are stored printable, so there is no line break to escape. */
        for (const char *at = label[1]; *at;) {
            if (*at == '"' || *at == '\\')
                buffer_append_byte(out, '\\');
            size_t length = 1 + strcspn(at + 1, "\"\\");
            buffer_append(out, at, length);
            at += length;
        }
        buffer_append_byte(out, '"');
    }
}

static void add_line(line_list *lines, struct line line)
{
    line.order = lines->count;
    if (!isnan(line.value))
        *ARRAY_ADD(*lines) = line;
}

/* A counter's first label is its level, which is the node's here. */
static void add_derived(line_list *lines, const struct snapshot *snapshot,
                        const struct totals *totals, size_t id)
{
    const struct series *series = &snapshot->series.items[id];
    const struct derived *figure = derived_from(series->metric);
    if (series->metric == figure->numerator && series->labels[0])
        add_line(lines, (struct line){.name = metric_catalogue[figure->metric].name,
                                      .labels = series->labels + 2,
                                      .value = totals_derive(totals, snapshot, figure,
                                                             (const char *const *)series->labels)});
}

static int by_name(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->order, b->order);
}

static bool has_label(const struct line *line, const char *name)
{
    return series_label(&(struct series){.labels = (char **)line->labels}, name);
}

/* Prometheus keeps "counter" for names that end in _total, and the parts of histograms and
 * summaries for those types. */
static const char *type_of(const struct line *line)
{
    if (line->kind == METRIC_GAUGE)
        return has_label(line, "quantile") || has_label(line, "le") ? "untyped" : "gauge";
    return fnmatch("*_total", line->name, 0) == 0 ? "counter" : "untyped";
}

/* Two exporters can differ on the kind of one name. */
static void write_heading(struct buffer *out, const struct line *first, const struct line *end)
{
    const char *type = type_of(first);
    for (const struct line *line = first; line < end && strcmp(line->name, first->name) == 0;
         line++)
        type = line->kind == first->kind ? type : "untyped";
    const struct metric *metric = metric_describe(first->name, first->kind);
    if (metric || has_label(first, "instance"))
        buffer_printf(out, "# HELP %s %s.\n", first->name,
                      metric ? metric->help : "Scraped from an exporter");
    buffer_printf(out, "# TYPE %s %s\n", first->name, type);
}

/* Steps times their scale have noise in the last digits, while a real value needs them all. */
static void write_value(struct buffer *out, const struct line *line)
{
    size_t start = out->length;
    bool is_whole = line->value == floor(line->value) && fabs(line->value) <= 0x1p64;
    buffer_printf(out, is_whole ? " %.0f\n" : " %.15g\n", line->value);
    if (line->is_real && strtod(out->bytes + start, NULL) != line->value) {
        buffer_resize(out, start);
        buffer_printf(out, " %.17g\n", line->value);
    }
}

static void write_line(struct buffer *out, const struct line *line)
{
    bool has_labels = line->labels && *line->labels;
    buffer_printf(out, "%s%s", line->name, has_labels || line->job ? "{" : "");
    prometheus_write_labels(out, line->labels);
    if (line->job) {
        char *job = text_make_printable(alloc_string(line->job));
        buffer_printf(out, "%s", has_labels ? "," : "");
        prometheus_write_labels(out, (char *const[]){"job_id", job, NULL});
        free(job);
    }
    if (has_labels || line->job)
        buffer_append_byte(out, '}');
    write_value(out, line);
}

/* The kernel's counters are unsigned. */
static double value_of(const struct series *series)
{
    bool is_huge = series->kind == METRIC_COUNTER && series->value < 0;
    return series_value(series) + (is_huge ? 0x1p64 * series->scale : 0);
}

static void add_series(line_list *lines, const struct series *series, const char *job)
{
    if (series->metric != METRIC_READING_TIME)
        add_line(lines, (struct line){.name = series->name,
                                      .kind = series->kind,
                                      .labels = series->labels,
                                      .job = job,
                                      .value = value_of(series),
                                      .is_real = series->scale == SERIES_REAL});
}

static void write_and_free(struct buffer *out, line_list lines)
{
    ARRAY_SORT(lines, by_name);
    EACH (line, lines) {
        if (line == lines.items || strcmp(line->name, line[-1].name) != 0)
            write_heading(out, line, lines.items + lines.count);
        write_line(out, line);
    }
    free(lines.items);
}

void prometheus_write(struct buffer *out, const struct snapshot *snapshot,
                      const struct totals *totals)
{
    line_list lines = {0};
    for (size_t id = 0; id < snapshot->series.count; id++) {
        if (derived_from(snapshot->series.items[id].metric))
            add_derived(&lines, snapshot, totals, id);
        else
            add_series(&lines, &snapshot->series.items[id], NULL);
    }
    write_and_free(out, lines);
}

void prometheus_write_sources(struct buffer *out, const struct prometheus_source *sources,
                              size_t count)
{
    line_list lines = {0};
    for (const struct prometheus_source *source = sources; source < sources + count; source++)
        EACH (series, source->snapshot->series)
            if (!source->job || (series->name && fnmatch("job_*", series->name, 0) == 0))
                add_series(&lines, series, source->job);
    write_and_free(out, lines);
}
