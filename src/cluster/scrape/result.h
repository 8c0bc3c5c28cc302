/* What one scrape yields. A target's thread fills it in, and hands it to the sampling thread. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "cluster/scrape/bounds.h"

/* Each kind is logged once for a target. */
enum scrape_problem {
    SCRAPE_PROBLEM_NONE,
    /* These fail the scrape. */
    SCRAPE_PROBLEM_TRANSFER,
    SCRAPE_PROBLEM_TIME,
    SCRAPE_PROBLEM_STATUS,
    SCRAPE_PROBLEM_SIZE,
    SCRAPE_PROBLEM_SERIES,
    SCRAPE_PROBLEM_FORMAT,
    /* These only leave something out. */
    SCRAPE_PROBLEM_LINE,
    SCRAPE_PROBLEM_CHURN,
    SCRAPE_PROBLEM_COUNT,
};

struct scraped_value {
    double number, unit; /* their product is in the series' unit */
    double time_s;       /* by the exporter's clock; NaN if it gives none */
    enum metric_kind kind;
    bool is_stacked;
    bool is_cached;  /* the exporter repeats it until it reads its source again */
    bool is_of_node; /* it describes a machine, so it must count once, and only for that one */
};

/* Its strings are printable. */
struct scraped {
    const char *name;
    const char *const *labels; /* names and values in turn, then NULL */
    struct scraped_value value;
};

struct scrape_result {
    struct intern keys; /* the kind, then the name and the labels, each ending in NUL */
    ARRAY(struct scraped_value) values; /* by key */
    size_t max_series, samples;
    int64_t read_ns, duration_ns;
    bool is_remote;
    enum scrape_problem failure;
    struct error why, omission; /* the first line that was left out; "" if none */
    struct buffer scratch;
};

struct scrape_result *scrape_result_new(size_t max_series);
/* The first value of a series stands. False, with `why`, if it is left out for a limit. */
bool scrape_result_add(struct scrape_result *result, const struct scraped *sample,
                       struct error *why);
/* Keeps the first failure, drops the values, and returns false. */
bool scrape_result_fail(struct scrape_result *result, enum scrape_problem problem,
                        const char *format, ...) PRINTF_LIKE(3);
struct text scrape_result_key(const struct scrape_result *result, uint32_t id);
/* Points `labels` into the key, and returns the name. They have room for one more label. */
const char *scrape_result_split_key(struct text key, const char *labels[2 * SERIES_MAX_LABELS + 1]);
/* NULL if there is no such label. */
const char *scraped_label(const char *const *labels, const char *name);
void scrape_result_free(struct scrape_result *result);
