#include "cluster/scrape/harvest.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct harvest *harvest_new(size_t max_series)
{
    struct harvest *harvest = alloc_zeroed(1, sizeof *harvest);
    harvest->max_series = max_series;
    return harvest;
}

static void append_string(struct buffer *key, const char *string)
{
    buffer_append(key, string, strlen(string) + 1);
}

bool harvest_add(struct harvest *harvest, const struct scraped *sample, struct error *why)
{
    if (harvest->failure || !isfinite(sample->value.number * sample->value.unit))
        return true;
    struct buffer *key = &harvest->scratch;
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
    if (intern_add(&harvest->keys, key->bytes, key->length) == harvest->values.count)
        *ARRAY_ADD(harvest->values) = sample->value;
    if (harvest->values.count > harvest->max_series)
        harvest_fail(harvest, TROUBLE_SERIES, "it has over %zu series", harvest->max_series);
    if (harvest->keys.bytes > SCRAPE_MAX_KEYS_BYTES)
        harvest_fail(harvest, TROUBLE_SERIES, "its series' names and labels take over %d MiB",
                     (int)(SCRAPE_MAX_KEYS_BYTES / MIB));
    return true;
}

bool harvest_fail(struct harvest *harvest, enum trouble trouble, const char *format, ...)
{
    if (harvest->failure)
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(harvest->why.text, sizeof harvest->why.text, format, arguments);
    va_end(arguments);
    text_make_printable(harvest->why.text);
    harvest->failure = trouble;
    harvest->values.count = 0;
    intern_free(&harvest->keys);
    return false;
}

/* No name or value is empty, so the NUL that the table adds ends a key. */
struct text harvest_key(const struct harvest *harvest, uint32_t id)
{
    const char *start = intern_get(&harvest->keys, id), *end = start;
    while (*end)
        end += strlen(end) + 1;
    return (struct text){start, (size_t)(end - start)};
}

const char *harvest_split_key(struct text key, const char *labels[2 * SERIES_MAX_LABELS + 1])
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

void harvest_free(struct harvest *harvest)
{
    if (!harvest)
        return;
    intern_free(&harvest->keys);
    free(harvest->values.items);
    buffer_free(&harvest->scratch);
    free(harvest);
}
