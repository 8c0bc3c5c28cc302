#include "profile/native/spans.h"

#include "base/array.h"

/* Of those that start together the longest is last, so that it is the one found. */
static int compare_spans(const void *first, const void *second)
{
    const struct span *a = first, *b = second;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

void spans_sort(span_list *spans)
{
    ARRAY_SORT(*spans, compare_spans);
}

const struct span *spans_find(const span_list *spans, uint64_t address)
{
    size_t low = ARRAY_FIRST_WHERE(span, *spans, span->start > address);
    return low && address < spans->items[low - 1].end ? &spans->items[low - 1] : NULL;
}
