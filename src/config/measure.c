#include "config/measure.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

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

bool measure_counts_boards(const struct measure *measure)
{
    EACH (term, measure->terms) {
        struct text name = text_of(term->metric);
        if (!text_skip_prefix(&name, "gpu_") || text_skip_prefix(&name, "process_"))
            return false;
    }
    return measure->across == ACROSS_MEAN && !measure->divisors.count &&
           !string_list_has(&measure->by, "uuid");
}

const char *measure_word_for_number(const char *label)
{
    return strcmp(label, "job_id") == 0 ? "" : strcmp(label, "gpu") == 0 ? "GPU" : label;
}

char *measure_name_line(const struct measure *measure, const string_list *keys,
                        const char *const *implied, const char *otherwise)
{
    struct buffer name = {0};
    buffer_printf(&name, "%s", measure->label);
    size_t before_values = name.length;
    for (size_t i = 0; i < keys->count; i++) {
        const char *value = keys->items[i], *word = measure_word_for_number(measure->by.items[i]);
        if (!*value || text_is_among(text_of(measure->by.items[i]), implied))
            continue;
        if (name.length > before_values && !value[strspn(value, "0123456789")] && *word)
            buffer_printf(&name, " %s", word);
        buffer_printf(&name, "%s%s", name.length ? " " : "", value);
    }
    buffer_printf(&name, "%s", name.length ? "" : otherwise);
    return name.bytes;
}

static void free_selections(selection_list *selections)
{
    EACH (selection, *selections) {
        EACH (filter, selection->where) {
            free(filter->label);
            string_list_free(&filter->values);
        }
        free(selection->where.items);
        free(selection->metric);
    }
    free(selections->items);
}

void measure_free(struct measure *measure)
{
    free_selections(&measure->terms);
    free_selections(&measure->divisors);
    string_list_free(&measure->by);
    free(measure->label);
    free(measure->color);
    free(measure->column);
}
