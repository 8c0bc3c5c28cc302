#include "collect/counters/pmu.h"

#include <string.h>

#include "base/file.h"

/* "config:0-7,32-35" spreads a value over those bits, lowest first. */
static bool place_value(struct text format, uint64_t value, struct perf_code *out)
{
    static const char *const words[] = {"config", "config1", "config2"};
    struct text name = {0}, first;
    size_t word = 0;
    text_split(&format, ':', &name);
    while (word < COUNT_OF(words) && !text_equals(name, words[word]))
        word++;
    for (struct text range; word < COUNT_OF(words) && text_split(&format, ',', &range);) {
        int64_t low, high;
        if (!text_split(&range, '-', &first) || !text_integer(&first, &low))
            return false;
        if (!text_integer(&range, &high))
            high = low;
        for (int64_t bit = low; bit >= 0 && bit <= high && bit < 64; bit++, value >>= 1)
            out->config[word] |= (value & 1) << bit;
    }
    return word < COUNT_OF(words) && value == 0;
}

/* A term without a value is a flag. */
static bool add_term(const char *folder, struct text term, struct perf_code *out)
{
    struct text name = {0};
    char number[24], *end;
    text_split(&term, '=', &name);
    text_copy(term.length ? term : text_of("1"), number, sizeof number);
    uint64_t value = strtoull(number, &end, 0);
    char *format = file_read_line("%s/format/%.*s", folder, (int)name.length, name.start);
    bool fits = format && !*end && place_value(text_of(format), value, out);
    free(format);
    return fits;
}

bool pmu_encode(const char *folder, const char *event, struct perf_code *out)
{
    int64_t type;
    if (!file_read_integer(&type, "%s/type", folder))
        return false;
    *out = (struct perf_code){.type = (uint32_t)type};
    char *terms =
        strchr(event, '=') ? alloc_string(event) : file_read_line("%s/events/%s", folder, event);
    bool sound = terms && *terms;
    for (struct text rest = text_of(terms ? terms : ""), term;
         sound && text_split(&rest, ',', &term);)
        sound = add_term(folder, term, out);
    free(terms);
    return sound;
}
