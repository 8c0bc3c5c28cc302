#include "base/nearest.h"

#include <ctype.h>
#include <string.h>

#include "base/number.h"

#define LONGEST 64

static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST);
    int64_t row[LONGEST + 1];
    for (size_t k = 0; k <= b_length; k++)
        row[k] = (int64_t)k;
    for (size_t i = 0; i < a_length; i++) {
        int64_t diagonal = row[0]++;
        for (size_t k = 0; k < b_length; k++) {
            int64_t replaced = diagonal + (tolower((unsigned char)a[i]) != b[k]);
            diagonal = row[k + 1];
            row[k + 1] = min64(replaced, min64(row[k], row[k + 1]) + 1);
        }
    }
    return (size_t)row[b_length];
}

void nearest_consider(struct nearest *nearest, const char *candidate)
{
    size_t distance = edit_distance(nearest->typed, candidate);
    if (distance <= 1 + strlen(candidate) / 3 && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
