/* What one scrape yields. A target's thread fills it in, and hands it to the tick's. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "cluster/scrape/bounds.h"

/* Each kind is said once for a target. */
enum trouble {
    TROUBLE_NONE,
    /* These fail the scrape. */
    TROUBLE_TRANSFER,
    TROUBLE_TIME,
    TROUBLE_STATUS,
    TROUBLE_SIZE,
    TROUBLE_SERIES,
    TROUBLE_FORMAT,
    /* These only leave something out. */
    TROUBLE_LINE,
    TROUBLE_CHURN,
    TROUBLE_COUNT,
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

struct harvest {
    struct intern keys; /* the kind, then the name and the labels, each ending in NUL */
    ARRAY(struct scraped_value) values; /* by key */
    size_t max_series, samples;
    int64_t read_ns, duration_ns;
    bool is_remote;
    enum trouble failure;
    struct error why, omission; /* the first line that was left out; "" if none */
    struct buffer scratch;
};

struct harvest *harvest_new(size_t max_series);
/* The first value of a series stands. False, with `why`, if it is left out for a limit. */
bool harvest_add(struct harvest *harvest, const struct scraped *sample, struct error *why);
/* Keeps the first failure, drops the values, and returns false. */
bool harvest_fail(struct harvest *harvest, enum trouble trouble, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
struct text harvest_key(const struct harvest *harvest, uint32_t id);
/* Points `labels` into the key, and returns the name. They have room for one more label. */
const char *harvest_split_key(struct text key, const char *labels[2 * SERIES_MAX_LABELS + 1]);
/* NULL if there is no such label. */
const char *scraped_label(const char *const *labels, const char *name);
void harvest_free(struct harvest *harvest);
