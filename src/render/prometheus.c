#include "render/prometheus.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "metric/derived.h"

struct line {
    const char *name;
    enum metric_kind kind;
    char *const *labels; /* may be NULL */
    double value;
    size_t order;
};

typedef ARRAY(struct line) line_list;

void prometheus_write_labels(struct buffer *out, char *const *labels)
{
    for (char *const *label = labels; label && *label; label += 2) {
        buffer_printf(out, "%s%s=\"", label == labels ? "" : ",", label[0]);
        /* Labels are stored printable, so there is no line break to escape. */
        for (const char *at = label[1]; *at; at++) {
            if (*at == '"' || *at == '\\')
                buffer_append_byte(out, '\\');
            buffer_append(out, at, 1);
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
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

/* Prometheus keeps "counter" for names that end in _total. */
static void write_heading(struct buffer *out, const struct line *line)
{
    const struct metric *metric = metric_describe(line->name, line->kind);
    const char *type = line->kind == METRIC_GAUGE               ? "gauge"
                       : fnmatch("*_total", line->name, 0) == 0 ? "counter"
                                                                : "untyped";
    if (metric)
        buffer_printf(out, "# HELP %s %s.\n", line->name, metric->help);
    buffer_printf(out, "# TYPE %s %s\n", line->name, type);
}

static void write_line(struct buffer *out, const struct line *line)
{
    bool has_labels = line->labels && *line->labels;
    buffer_printf(out, "%s%s", line->name, has_labels ? "{" : "");
    prometheus_write_labels(out, line->labels);
    buffer_printf(out, line->value == floor(line->value) ? "%s %.0f\n" : "%s %.15g\n",
                  has_labels ? "}" : "", line->value);
}

/* The kernel's counters are unsigned. */
static double value_of(const struct series *series)
{
    bool is_huge = series->kind == METRIC_COUNTER && series->value < 0;
    return series_value(series) + (is_huge ? 0x1p64 * series->scale : 0);
}

void prometheus_write(struct buffer *out, const struct snapshot *snapshot,
                      const struct totals *totals)
{
    line_list lines = {0};
    for (size_t id = 0; id < snapshot->series.count; id++) {
        const struct series *series = &snapshot->series.items[id];
        if (derived_from(series->metric))
            add_derived(&lines, snapshot, totals, id);
        else if (series->metric != METRIC_READING_TIME)
            add_line(&lines, (struct line){.name = series->name,
                                           .kind = series->kind,
                                           .labels = series->labels,
                                           .value = value_of(series)});
    }
    if (lines.count)
        qsort(lines.items, lines.count, sizeof *lines.items, by_name);
    EACH (line, lines) {
        if (line == lines.items || strcmp(line->name, line[-1].name) != 0)
            write_heading(out, line);
        write_line(out, line);
    }
    free(lines.items);
}
