/* A parser for lines of Prometheus' text format, and of OpenMetrics. */
#pragma once

#include "base/error.h"
#include "base/text.h"

enum prometheus_line_kind {
    PROMETHEUS_NOTHING, /* blank, or a comment */
    PROMETHEUS_TYPE,
    PROMETHEUS_SAMPLE,
};

/* Its texts point into the line. */
struct prometheus_line {
    enum prometheus_line_kind kind;
    struct text name;
    struct text type;   /* of PROMETHEUS_TYPE */
    struct text labels; /* between the braces */
    double value;
    double timestamp; /* as written; NaN without one */
};

bool prometheus_parse_line(struct text line, struct prometheus_line *out, struct error *why);
/* Takes the next label of a line that has been parsed. Its value keeps its escapes. */
bool prometheus_next_label(struct text *labels, struct text *name, struct text *value);
/* The endings that make counters' names of the name in a TYPE line. NULL follows the last. */
const char *const *prometheus_counter_suffixes(struct text type);
/* A whole word, as Go reads it: NaN and Inf too. */
bool prometheus_parse_number(struct text word, double *out);
