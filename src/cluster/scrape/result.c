#include "cluster/scrape/result.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct scrape_result *scrape_result_new(size_t max_series)
{
    struct scrape_result *result = alloc_zeroed(1, sizeof *result);
    result->max_series = max_series;
    return result;
}

static void append_string(struct buffer *key, const char *string)
{
    buffer_append(key, string, strlen(string) + 1);
}

bool scrape_result_add(struct scrape_result *result, const struct scraped *sample,
                       struct error *why)
{
    if (result->failure || !isfinite(sample->value.number * sample->value.unit))
        return true;
    struct buffer *key = &result->scratch;
    size_t count = 0;
    buffer_resize(key, 0);
    buffer_append_byte(key, sample->value.kind == METRIC_COUNTER ? 'c' : 'g');
    append_string(key, sample->name);
    for (; sample->labels[count]; count++)
        append_string(key, sample->labels[count]);
    if (count / 2 > SCRAPE_MAX_LABELS)
        return error_set(why, "%.80s has over %d labels", sample->name, SCRAPE_MAX_LABELS);
    if (key->length > SCRAPE_MAX_KEY_BYTES)
        return error_set(why, "%.80s takes over %d bytes with its labels", sample->name,
                         (int)SCRAPE_MAX_KEY_BYTES);
    if (intern_add(&result->keys, key->bytes, key->length) == result->values.count)
        *ARRAY_ADD(result->values) = sample->value;
    if (result->values.count > result->max_series)
        scrape_result_fail(result, SCRAPE_PROBLEM_SERIES, "it has over %zu series",
                           result->max_series);
    if (result->keys.bytes > SCRAPE_MAX_KEYS_BYTES)
        scrape_result_fail(result, SCRAPE_PROBLEM_SERIES,
                           "its series' names and labels take over %d MiB",
                           (int)(SCRAPE_MAX_KEYS_BYTES / MIB));
    return true;
}

bool scrape_result_fail(struct scrape_result *result, enum scrape_problem problem,
                        const char *format, ...)
{
    if (result->failure)
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->why.text, sizeof result->why.text, format, arguments);
    va_end(arguments);
    text_make_printable(result->why.text);
    result->failure = problem;
    result->values.count = 0;
    intern_free(&result->keys);
    return false;
}

/* No name or value is empty, so the NUL that the table adds ends a key. */
struct text scrape_result_key(const struct scrape_result *result, uint32_t id)
{
    const char *start = intern_get(&result->keys, id), *end = start;
    while (*end)
        end += strlen(end) + 1;
    return (struct text){start, (size_t)(end - start)};
}

const char *scrape_result_split_key(struct text key, const char *labels[2 * SERIES_MAX_LABELS + 1])
{
    const char *name = key.start + 1;
    for (const char *at = name + strlen(name) + 1; at < key.start + key.length;
         at += strlen(at) + 1)
        *labels++ = at;
    *labels = NULL;
    return name;
}

const char *scraped_label(const char *const *labels, const char *name)
{
    return series_label(&(struct series){.labels = (char **)labels}, name);
}

void scrape_result_free(struct scrape_result *result)
{
    if (!result)
        return;
    intern_free(&result->keys);
    free(result->values.items);
    buffer_free(&result->scratch);
    free(result);
}
