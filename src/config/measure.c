#include "config/measure.h"

#include <string.h>

const struct selection *measure_selection(const struct measure *measure, size_t position)
{
    return position < measure->terms.count
               ? &measure->terms.items[position]
               : &measure->divisors.items[position - measure->terms.count];
}

size_t measure_selection_count(const struct measure *measure)
{
    return measure->terms.count + measure->divisors.count;
}

bool measure_leaves_out_stacked(const struct measure *measure, size_t position)
{
    EACH (label, measure->by)
        if (strcmp(*label, "host") != 0 && strcmp(*label, "job_id") != 0)
            return false;
    return !measure->keeps_stacked &&
           (measure->across == ACROSS_SUM || position >= measure->terms.count);
}

bool measure_is_by(const struct measure *measure, const char *label)
{
    return string_list_has(&measure->by, label);
}

const char *measure_word_for_number(const char *label)
{
    return strcmp(label, "job_id") == 0 ? "" : strcmp(label, "gpu") == 0 ? "GPU" : label;
}
