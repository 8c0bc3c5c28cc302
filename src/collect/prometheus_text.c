#include "collect/prometheus_text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#define QUOTED_BYTES 40

static void skip_blanks(struct text *rest)
{
    while (text_skip_prefix(rest, " ") || text_skip_prefix(rest, "\t") ||
           text_skip_prefix(rest, "\r"))
        continue;
}

static struct text take(struct text *rest, size_t length)
{
    struct text taken = {rest->start, length};
    if (length) /* an empty text may have no start */
        *rest = (struct text){rest->start + length, rest->length - length};
    return taken;
}

/* Prometheus itself takes no letters beyond ASCII here, but people write them. */
static struct text take_name(struct text *rest)
{
    size_t length = 0;
    skip_blanks(rest);
    for (; length < rest->length; length++) {
        unsigned char byte = (unsigned char)rest->start[length];
        if (!isalpha(byte) && byte != '_' && byte != ':' && byte < 0x80 &&
            !(length && isdigit(byte)))
            break;
    }
    return take(rest, length);
}

static bool take_sign(struct text *rest, const char *sign)
{
    skip_blanks(rest);
    return text_skip_prefix(rest, sign);
}

static bool take_quoted(struct text *text, struct text *inside)
{
    struct text rest = *text;
    if (!take_sign(&rest, "\""))
        return false;
    size_t length = 0;
    while (length < rest.length && rest.start[length] != '"')
        length += rest.start[length] == '\\' ? 2 : 1;
    if (length >= rest.length)
        return false;
    *inside = take(&rest, length);
    take(&rest, 1);
    *text = rest;
    return true;
}

/* A metric's name that needs quotes stands among the labels, without a value. */
static bool take_quoted_name(struct text *labels, struct text *name)
{
    struct text rest = *labels, inside;
    if (!take_quoted(&rest, &inside) || !inside.length || take_sign(&rest, "="))
        return false;
    take_sign(&rest, ",");
    *labels = rest;
    *name = inside;
    return true;
}

static bool take_label(struct text *labels, struct text *name, struct text *value)
{
    struct text rest = *labels;
    if (!take_quoted(&rest, name))
        *name = take_name(&rest);
    if (!name->length || !take_sign(&rest, "=") || !take_quoted(&rest, value))
        return false;
    take_sign(&rest, ",");
    *labels = rest;
    return true;
}

bool prometheus_next_label(struct text *labels, struct text *name, struct text *value)
{
    return take_label(labels, name, value) ||
           (take_quoted_name(labels, name) && take_label(labels, name, value));
}

bool prometheus_parse_number(struct text word, double *out)
{
    char digits[400], *end;
    text_copy(word, digits, sizeof digits);
    *out = strtod(digits, &end);
    return word.length && end == digits + word.length;
}

static bool complain(const char *what, struct text word, struct error *why)
{
    return error_set(why, "expected %s, not \"%.*s\"", what,
                     (int)(word.length < QUOTED_BYTES ? word.length : QUOTED_BYTES), word.start);
}

static bool parse_series(struct text *rest, struct prometheus_line *out, struct error *why)
{
    struct text line = *rest, name, value;
    out->name = take_name(rest);
    if (take_sign(rest, "{")) {
        out->labels = *rest;
        while (take_label(rest, &name, &value) ||
               (!out->name.length && take_quoted_name(rest, &out->name)))
            continue;
        out->labels.length -= rest->length;
        if (!take_sign(rest, "}"))
            return complain("name=\"value\" or }", *rest, why);
    } else if (out->name.length && rest->start == out->name.start + out->name.length) {
        return complain("a metric's name, a space and a number", line, why);
    }
    return out->name.length || complain("a metric's name", line, why);
}

/* OpenMetrics lets an exemplar follow, after a #. */
static bool is_at_end(struct text rest)
{
    return take_sign(&rest, "#") || !rest.length;
}

bool prometheus_parse_line(struct text line, struct prometheus_line *out, struct error *why)
{
    *out = (struct prometheus_line){.timestamp = NAN};
    struct text rest = line;
    if (take_sign(&rest, "#") && text_equals(text_word(&rest), "TYPE")) {
        out->kind = PROMETHEUS_TYPE;
        if (!take_quoted(&rest, &out->name))
            out->name = text_word(&rest);
        out->type = text_word(&rest);
        return true;
    }
    rest = line;
    if (is_at_end(rest))
        return true;
    out->kind = PROMETHEUS_SAMPLE;
    if (!parse_series(&rest, out, why))
        return false;
    struct text number = text_word(&rest);
    if (!prometheus_parse_number(number, &out->value))
        return complain("a number like 1.5", number, why);
    if (is_at_end(rest))
        return true;
    struct text time = text_word(&rest);
    return (prometheus_parse_number(time, &out->timestamp) && is_at_end(rest)) ||
           complain("the end of the line or a timestamp", time, why);
}

const char *const *prometheus_counter_suffixes(struct text type)
{
    static const char *const counter[] = {"", "_total", NULL};
    static const char *const totals[] = {"_sum", "_count", "_bucket", NULL};
    static const char *const none[] = {NULL};
    return text_equals(type, "counter")                                     ? counter
           : text_equals(type, "histogram") || text_equals(type, "summary") ? totals
                                                                            : none;
}
