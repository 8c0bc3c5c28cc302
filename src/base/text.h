/* Scanning of text that the caller owns. Functions that take a pointer consume what they return. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct text {
    const char *start;
    size_t length;
};

struct text text_of(const char *string);
bool text_equals(struct text text, const char *string);
bool text_skip_prefix(struct text *text, const char *prefix);
/* Editors on Windows start UTF-8 files with one, and no C library that we use drops it. */
bool text_skip_byte_order_mark(struct text *text);
/* Takes all up to the separator, and drops the separator. False when nothing is left. */
bool text_split(struct text *rest, char separator, struct text *part);
/* The next run of characters between blanks; empty at the end. */
struct text text_word(struct text *rest);
void text_skip_words(struct text *rest, int count);
/* The next word as a decimal integer. Values from 2^63 wrap, which keeps their bits. */
bool text_integer(struct text *rest, int64_t *value);
/* The integer after `key` at the start of a line, as in "key 12" or "key: 12 kB". */
bool text_keyed_integer(struct text lines, const char *key, int64_t *value);
/* Whether a list such as "cpu,cpuacct" holds the item. */
bool text_list_has(struct text list, char separator, const char *item);
/* `words` ends with NULL. */
bool text_is_among(struct text text, const char *const *words);
/* Copies as much as fits, and terminates it. */
void text_copy(struct text text, char *out, size_t size);
/* Drops blanks and line ends from both ends, in place. */
char *text_trim(char *string);
/* Replaces control characters and bytes that are not UTF-8 with '?', in place. */
char *text_make_printable(char *string);
