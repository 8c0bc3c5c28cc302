/* Allocation that aborts when memory runs out. The caller frees what is returned. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *text) __attribute__((returns_nonnull));
char *alloc_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Returns `items` with room for `needed` of them; new room is zeroed. */
void *alloc_grow(void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

/* A growable array. Zero is a valid empty one. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define ARRAY_RESERVE(array, needed)                                                               \
    ((array).items = alloc_grow((array).items, &(array).capacity, (needed), sizeof *(array).items))

/* The address of a new last item. Pointers into the array do not survive it. */
#define ARRAY_ADD(array) (ARRAY_RESERVE(array, (array).count + 1), &(array).items[(array).count++])

/* qsort may not be given the NULL of an empty array. */
#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)
/* For a function that sorts: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* `item` points to each in turn. The array must not grow meanwhile. */
#define EACH(item, array)                                                                          \
    for (__typeof__(&*(array).items) item = (array).items;                                         \
         item && item < (array).items + (array).count; item++)

/* It owns its strings. */
typedef ARRAY(char *) string_list;

bool string_list_has(const string_list *strings, const char *wanted);
void string_list_free(string_list *strings);
