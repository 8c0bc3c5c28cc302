#include "job/spread.h"

struct named_value {
    double value;
    const char *name;
};

typedef ARRAY(struct named_value) value_list;

static void add_value(value_list *values, const struct job_usage *usage, enum figure_id id,
                      const char *name)
{
    double value = (figure_table[id].flags & IN_LEVEL ? &usage->judged : &usage->total)->values[id];
    if (!isnan(value))
        *ARRAY_ADD(*values) = (struct named_value){value, name};
}

static int compare_values(const void *left, const void *right)
{
    return COMPARE(((const struct named_value *)left)->value,
                   ((const struct named_value *)right)->value);
}

/* Frees the list. */
static struct spread spread_of(value_list values)
{
    if (!values.count)
        return (struct spread){NAN, NAN, NAN, NULL, NULL};
    ARRAY_SORT(values, compare_values);
    const struct named_value *least = values.items, *most = least + values.count - 1;
    double median = (least[(values.count - 1) / 2].value + least[values.count / 2].value) / 2;
    struct spread spread = {least->value, median, most->value, least->name, most->name};
    free(values.items);
    return spread;
}

struct spread spread_over_nodes(job_part_list parts, enum figure_id id)
{
    value_list values = {0};
    EACH (part, parts)
        add_value(&values, &(*part)->usage, id, (*part)->node);
    return spread_of(values);
}

struct spread spread_over_tasks(const struct job_set *array, enum figure_id id)
{
    value_list values = {0};
    EACH (job, array->jobs)
        add_value(&values, &job->usage, id, job_label(job));
    return spread_of(values);
}
