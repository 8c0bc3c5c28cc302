#include "cluster/scrape/page.h"

#include <ctype.h>
#include <string.h>

#include "cluster/scrape/dcgm.h"
#include "cluster/scrape/pcm.h"
#include "collect/prometheus_text.h"

#define EXPORTED "exported_"
/* OpenMetrics counts seconds, and Prometheus milliseconds. This is the year 5138, or 1973. */
#define LEAST_MILLISECONDS 1e11

struct declaration {
    enum metric_kind kind;
    bool is_implied; /* by the TYPE of another name, as x_count by the summary x */
};

struct page {
    struct scrape_result *result;
    struct dcgm dcgm;
    size_t bytes, lines, bad_lines;
    struct buffer partial; /* the line so far, up to one byte over the limit */
    struct buffer strings; /* of the sample in hand */
    struct intern declared;
    ARRAY(struct declaration) declarations; /* by declared name */
    /* What follows from a name is kept, since a metric's lines come together. */
    struct buffer name;
    const struct mapping *row;
    enum metric_kind kind;
    bool is_reserved, is_of_node;
};

struct page *page_open(struct scrape_result *result)
{
    struct page *page = alloc_zeroed(1, sizeof *page);
    page->result = result;
    return page;
}

/* As Prometheus does for those who cannot take UTF-8: each other character becomes _. */
static void append_name(struct buffer *out, struct text name, bool may_have_colons)
{
    if (name.length && isdigit((unsigned char)*name.start))
        buffer_append_byte(out, '_');
    char *start = buffer_reserve(out, name.length), *end = start;
    for (size_t i = 0; i < name.length; i++) {
        unsigned char byte = (unsigned char)name.start[i];
        if (!i || (byte & 0xC0) != 0x80)
            *end++ = isalnum(byte) || (byte == ':' && may_have_colons) ? (char)byte : '_';
    }
    buffer_resize(out, out->length + (size_t)(end - start));
}

/* Labels are stored printable, so a line break stays as it is written. */
static void append_value(struct buffer *out, struct text value)
{
    size_t offset = out->length;
    char *start = buffer_reserve(out, value.length), *end = start;
    for (size_t i = 0; i < value.length; i++) {
        i += value.start[i] == '\\' && (value.start[i + 1] == '\\' || value.start[i + 1] == '"');
        *end++ = value.start[i];
    }
    buffer_resize(out, offset + (size_t)(end - start));
    text_make_printable(out->bytes + offset);
}

static void declare(struct page *page, struct text name, const char *suffix, enum metric_kind kind)
{
    buffer_resize(&page->strings, 0);
    append_name(&page->strings, name, true);
    buffer_append(&page->strings, suffix, strlen(suffix));
    struct declaration declaration = {kind, *suffix != '\0'};
    uint32_t place = intern_add(&page->declared, page->strings.bytes, page->strings.length);
    if (place == page->declarations.count)
        *ARRAY_ADD(page->declarations) = declaration;
    else if (page->declarations.items[place].is_implied && !declaration.is_implied)
        page->declarations.items[place] = declaration;
    if (page->declared.bytes > SCRAPE_MAX_KEYS_BYTES)
        scrape_result_fail(page->result, SCRAPE_PROBLEM_SERIES, "its TYPE lines take over %d MiB",
                           (int)(SCRAPE_MAX_KEYS_BYTES / MIB));
}

static void add_type(struct page *page, const struct prometheus_line *line)
{
    if (text_equals(line->type, "gauge"))
        declare(page, line->name, "", METRIC_GAUGE);
    if (text_equals(line->type, "gaugehistogram"))
        declare(page, line->name, "_bucket", METRIC_GAUGE);
    for (const char *const *suffix = prometheus_counter_suffixes(line->type); *suffix; suffix++)
        declare(page, line->name, *suffix, METRIC_COUNTER);
    buffer_resize(&page->name, 0);
}

static bool has_start(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

static bool has_ending(const char *name, const char *ending)
{
    const char *last = strrchr(name, '_');
    return last && strcmp(last, ending) == 0;
}

static void learn_name(struct page *page, const char *name)
{
    if (text_equals(buffer_text(&page->name), name))
        return;
    buffer_resize(&page->name, 0);
    buffer_append(&page->name, name, strlen(name));
    uint32_t declared = intern_find(&page->declared, name, strlen(name));
    page->row = mapping_find(name);
    bool is_ours = !has_start(name, "node_") && metric_find(name) != METRIC_COUNT;
    page->is_reserved = is_ours && (strcmp(name, "up") == 0 || has_start(name, "scrape_") ||
                                    has_start(name, "job_") || has_start(name, "jobvitals_"));
    page->is_of_node = has_start(name, "node_") || (is_ours && !page->is_reserved);
    if (page->row && page->row->metric == METRIC_COUNT)
        page->kind = page->row->kind;
    else if (declared != INTERN_NONE)
        page->kind = page->declarations.items[declared].kind;
    else
        page->kind = has_ending(name, "_total") || has_ending(name, "_bucket") ? METRIC_COUNTER
                                                                               : METRIC_GAUGE;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* One that has the prefix already gets it again, to make way for one that lacks it. */
static bool is_reserved_label(struct text name)
{
    while (text_skip_prefix(&name, EXPORTED))
        continue;
    return text_equals(name, "instance") || text_skip_prefix(&name, "__");
}

/* Appends them to `strings`. As in Prometheus, a label that is empty is none. */
static bool read_labels(struct buffer *strings, struct text text, const char **labels,
                        struct error *why)
{
    size_t offset = strings->length, count = 0;
    for (struct text name, value; prometheus_next_label(&text, &name, &value);) {
        if (!value.length)
            continue;
        if (++count > SCRAPE_MAX_LINE_LABELS)
            return error_set(why, "it has over %d labels", SCRAPE_MAX_LINE_LABELS);
        size_t start = strings->length;
        append_name(strings, name, false);
        if (is_reserved_label(text_of(strings->bytes + start))) {
            buffer_resize(strings, start);
            buffer_printf(strings, EXPORTED);
            append_name(strings, name, false);
        }
        buffer_append_byte(strings, '\0');
        append_value(strings, value);
        buffer_append_byte(strings, '\0');
    }
    for (size_t i = 0; i < 2 * count; offset += strlen(labels[i++]) + 1)
        labels[i] = strings->bytes + offset;
    labels[2 * count] = NULL;
    qsort(labels, count, 2 * sizeof *labels, by_name);
    for (size_t i = 1; i < count; i++)
        if (strcmp(labels[2 * i], labels[2 * i - 2]) == 0)
            return error_set(why, "it has the label %.80s twice", labels[2 * i]);
    return true;
}

static bool add_sample(struct page *page, const struct prometheus_line *line, struct error *why)
{
    const char *labels[2 * SCRAPE_MAX_LINE_LABELS + 1];
    struct buffer *strings = &page->strings;
    buffer_resize(strings, 0);
    buffer_append(strings, EXPORTED, strlen(EXPORTED));
    append_name(strings, line->name, true);
    buffer_append_byte(strings, '\0');
    if (!read_labels(strings, line->labels, labels, why))
        return false;
    learn_name(page, strings->bytes + strlen(EXPORTED));
    struct scraped sample = {
        .name = strings->bytes + (page->is_reserved ? 0 : strlen(EXPORTED)),
        .labels = labels,
        .value = {.number = line->value,
                  .unit = 1,
                  .time_s = line->timestamp / (line->timestamp < LEAST_MILLISECONDS ? 1 : 1e3),
                  .kind = page->kind,
                  .is_of_node = page->is_of_node}};
    if (dcgm_owns(&sample))
        return dcgm_add(&page->dcgm, page->result, sample, page->row, why);
    if (pcm_owns(&sample, page->row))
        return pcm_add(page->result, sample, page->row, why);
    sample.value.is_stacked = page->is_of_node && mapping_is_stacked(&sample);
    return scrape_result_add(page->result, &sample, why);
}

static bool parse_line(struct text line, struct prometheus_line *parsed, struct error *why)
{
    if (line.length > SCRAPE_MAX_LINE_BYTES)
        return error_set(why, "it is over %d KiB long", (int)(SCRAPE_MAX_LINE_BYTES / KIB));
    if (memchr(line.start, '\0', line.length))
        return error_set(why, "it is not UTF-8 text");
    return prometheus_parse_line(line, parsed, why);
}

static void add_line(struct page *page, struct text line)
{
    struct scrape_result *result = page->result;
    struct prometheus_line parsed = {0};
    struct error why;
    page->lines++;
    text_skip_byte_order_mark(&line);
    bool is_sound = parse_line(line, &parsed, &why);
    page->bad_lines += !is_sound;
    if (is_sound && parsed.kind == PROMETHEUS_TYPE)
        add_type(page, &parsed);
    if (is_sound && parsed.kind == PROMETHEUS_SAMPLE) {
        result->samples++;
        is_sound = add_sample(page, &parsed, &why);
    }
    if (!is_sound && !*result->omission.text)
        error_set(&result->omission, "line %zu: %.200s", page->lines,
                  text_make_printable(why.text));
}

bool page_add(struct page *page, struct text piece)
{
    struct buffer *partial = &page->partial;
    const char *end = piece.start + piece.length;
    if ((page->bytes += piece.length) > SCRAPE_MAX_BODY_BYTES)
        scrape_result_fail(page->result, SCRAPE_PROBLEM_SIZE, "its text is over %d MiB long",
                           (int)(SCRAPE_MAX_BODY_BYTES / MIB));
    for (struct text line; !page->result->failure && text_split(&piece, '\n', &line);) {
        size_t room = SCRAPE_MAX_LINE_BYTES + 1 - partial->length;
        buffer_append(partial, line.start, line.length < room ? line.length : room);
        if (line.start + line.length == end)
            break;
        add_line(page, buffer_text(partial));
        buffer_resize(partial, 0);
    }
    return !page->result->failure;
}

/* Even a web page can have a line that passes for a sample. */
void page_close(struct page *page)
{
    struct scrape_result *result = page->result;
    if (!page->lines && page->partial.length &&
        memchr(page->partial.bytes, '\r', page->partial.length - 1))
        scrape_result_fail(result, SCRAPE_PROBLEM_FORMAT,
                           "its lines end in CR alone, and not in LF");
    if (page->partial.length && !result->failure)
        add_line(page, buffer_text(&page->partial));
    if (page->bad_lines > result->samples)
        scrape_result_fail(result, SCRAPE_PROBLEM_FORMAT, "it gives no Prometheus text (%.300s)",
                           result->omission.text);
    dcgm_finish(&page->dcgm, result);
    buffer_free(&page->partial);
    buffer_free(&page->strings);
    buffer_free(&page->name);
    intern_free(&page->declared);
    free(page->declarations.items);
    free(page);
}
