#include "collect/prometheus_text.h"

#include <ctype.h>
#include <stdlib.h>

#define QUOTED_BYTES 40

static void skip_blanks(struct text *rest)
{
    while (text_skip_prefix(rest, " ") || text_skip_prefix(rest, "\t"))
        continue;
}

static struct text take(struct text *rest, size_t length)
{
    struct text taken = {rest->start, length};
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

bool prometheus_next_label(struct text *labels, struct text *name, struct text *value)
{
    struct text rest = *labels;
    *name = take_name(&rest);
    if (!name->length || !take_sign(&rest, "=") || !take_sign(&rest, "\""))
        return false;
    size_t length = 0;
    while (length < rest.length && rest.start[length] != '"')
        length += rest.start[length] == '\\' ? 2 : 1;
    if (length >= rest.length)
        return false;
    *value = take(&rest, length);
    take(&rest, 1);
    take_sign(&rest, ",");
    *labels = rest;
    return true;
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

bool prometheus_parse_line(struct text line, struct prometheus_line *out, struct error *why)
{
    *out = (struct prometheus_line){0};
    struct text rest = line, name, value;
    if (take_sign(&rest, "#") && text_equals(text_word(&rest), "TYPE")) {
        out->kind = PROMETHEUS_TYPE;
        out->name = text_word(&rest);
        out->type = text_word(&rest);
        return true;
    }
    rest = line;
    if (take_sign(&rest, "#") || !rest.length)
        return true;
    out->kind = PROMETHEUS_SAMPLE;
    if (!(out->name = take_name(&rest)).length)
        return complain("a metric's name", line, why);
    if (take_sign(&rest, "{")) {
        out->labels = rest;
        while (prometheus_next_label(&rest, &name, &value))
            continue;
        out->labels.length -= rest.length;
        if (!take_sign(&rest, "}"))
            return complain("name=\"value\" or }", rest, why);
    } else if (rest.start == out->name.start + out->name.length) {
        return complain("a metric's name, a space and a number", line, why);
    }
    struct text number = text_word(&rest), time = text_word(&rest);
    double milliseconds;
    if (!prometheus_parse_number(number, &out->value))
        return complain("a number like 1.5", number, why);
    if (time.length && (!prometheus_parse_number(time, &milliseconds) || text_word(&rest).length))
        return complain("the end of the line or a timestamp", time, why);
    return true;
}
