#include "base/text.h"

#include <string.h>

struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

static void advance(struct text *text, size_t count)
{
    text->start += count;
    text->length -= count;
}

bool text_equals(struct text text, const char *string)
{
    return text_skip_prefix(&text, string) && text.length == 0;
}

bool text_skip_prefix(struct text *text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (length == 0)
        return true;
    if (text->length < length || memcmp(text->start, prefix, length) != 0)
        return false;
    advance(text, length);
    return true;
}

bool text_skip_byte_order_mark(struct text *text)
{
    return text_skip_prefix(text, "\xEF\xBB\xBF");
}

bool text_split(struct text *rest, char separator, struct text *part)
{
    if (rest->length == 0)
        return false;
    const char *end = memchr(rest->start, separator, rest->length);
    *part = (struct text){rest->start, end ? (size_t)(end - rest->start) : rest->length};
    advance(rest, part->length + (end ? 1 : 0));
    return true;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t' || character == '\n' || character == '\r';
}

struct text text_word(struct text *rest)
{
    while (rest->length && is_blank(*rest->start))
        advance(rest, 1);
    struct text word = {rest->start, 0};
    for (; rest->length && !is_blank(*rest->start); word.length++)
        advance(rest, 1);
    return word;
}

void text_skip_words(struct text *rest, int count)
{
    while (count-- > 0)
        text_word(rest);
}

bool text_integer(struct text *rest, int64_t *value)
{
    /* In one pass and in locals, since a tick parses some forty of these for each process. */
    const char *at = rest->start, *end = rest->length ? at + rest->length : at;
    while (at != end && is_blank(*at))
        at++;
    bool negative = at != end && *at == '-';
    const char *digits = negative ? ++at : at;
    uint64_t magnitude = 0;
    for (; at != end && *at >= '0' && *at <= '9'; at++)
        magnitude = magnitude * 10 + (uint64_t)(*at - '0');
    if (at == digits || (at != end && !is_blank(*at))) {
        text_word(rest);
        return false;
    }
    *rest = (struct text){at, (size_t)(end - at)};
    *value = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

bool text_keyed_integer(struct text lines, const char *key, int64_t *value)
{
    for (struct text line; text_split(&lines, '\n', &line);) {
        if (!text_skip_prefix(&line, key))
            continue;
        if (text_skip_prefix(&line, ":") || text_skip_prefix(&line, " "))
            return text_integer(&line, value);
    }
    return false;
}

bool text_list_has(struct text list, char separator, const char *item)
{
    for (struct text part; text_split(&list, separator, &part);)
        if (text_equals(part, item))
            return true;
    return false;
}

bool text_is_among(struct text text, const char *const *words)
{
    while (*words && ((text.length && **words != *text.start) || !text_equals(text, *words)))
        words++;
    return *words;
}

void text_copy(struct text text, char *out, size_t size)
{
    size_t length = text.length < size ? text.length : size - 1;
    if (length)
        memcpy(out, text.start, length);
    out[length] = '\0';
}

/* mbrtowc would depend on the locales that the node happens to have. */
static size_t printable_length(const unsigned char *bytes)
{
    static const uint32_t smallest[] = {0, 0, 0xA0, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7F;
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return 0;
    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= smallest[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

char *text_make_printable(char *string)
{
    for (char *at = string; *at;) {
        size_t length = printable_length((const unsigned char *)at);
        if (length == 0)
            *at++ = '?';
        at += length;
    }
    return string;
}

char *text_trim(char *string)
{
    static const char blanks[] = " \t\r\n";
    const char *start = string + strspn(string, blanks);
    size_t length = strlen(start);
    while (length && strchr(blanks, start[length - 1]))
        length--;
    memmove(string, start, length);
    string[length] = '\0';
    return string;
}
