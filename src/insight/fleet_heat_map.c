#include "insight/fleet_heat_map.h"

#include <math.h>

#include "base/number.h"
#include "insight/fleet_measures.h"

#define FLEET_HEAT_MAP_STEPS 96
#define FLEET_IDLEST_ROWS 10

struct row {
    const struct store_line *line;
    double mean;
    size_t position;
};

typedef ARRAY(struct row) row_list;

/* SM activity fills in where there is no utilisation. */
static row_list merge(struct store_lines *loads, const struct store_lines *activities, size_t keys)
{
    row_list rows = {0};
    line_pair_list pairs = store_lines_pair(loads, activities, keys);
    EACH (pair, pairs) {
        double *values = pair->line->values, sum = 0, count = 0;
        for (size_t step = 0; step < loads->steps; step++) {
            if (isnan(values[step]) && pair->second)
                values[step] = pair->second->values[step];
            sum = add_known(sum, values[step]);
            count += !isnan(values[step]);
        }
        *ARRAY_ADD(rows) = (struct row){pair->line, sum / count, (size_t)(pair - pairs.items)};
    }
    free(pairs.items);
    return rows;
}

static int compare_positions(const void *a, const void *b)
{
    const struct row *one = a, *other = b;
    return COMPARE(one->position, other->position);
}

static int compare_means(const void *a, const void *b)
{
    const struct row *one = a, *other = b;
    int order = COMPARE(one->mean, other->mean);
    return order ? order : compare_positions(a, b);
}

/* Halves round up, whatever the last bit is. */
static double whole_percent(double share)
{
    return floor(share * 100 + 0.5 + 1e-9);
}

static int compare_percents(const void *a, const void *b)
{
    const struct row *one = a, *other = b;
    int order = COMPARE(whole_percent(one->mean), whole_percent(other->mean));
    return order ? order : compare_positions(a, b);
}

static json_t *name_row(const struct row *row)
{
    const string_list *keys = &row->line->keys;
    return json_pack("{s:o, s:o}", "host", json_printable(keys->items[0]), "gpu",
                     json_printable(keys->count > 1 ? keys->items[1] : NULL));
}

static json_t *idlest_json(row_list *rows)
{
    json_t *out = json_array();
    ARRAY_SORT(*rows, compare_percents);
    for (size_t i = 0; i < rows->count && i < FLEET_IDLEST_ROWS; i++) {
        json_t *item = name_row(&rows->items[i]);
        json_put_number(item, "mean", whole_percent(rows->items[i].mean));
        json_array_append_new(out, item);
    }
    return out;
}

static json_t *rows_json(row_list *rows, size_t steps)
{
    if (rows->count > FLEET_HEAT_MAP_ROWS) {
        ARRAY_SORT(*rows, compare_means);
        rows->count = FLEET_HEAT_MAP_ROWS;
        ARRAY_SORT(*rows, compare_positions);
    }
    json_t *out = json_array();
    EACH (row, *rows) {
        json_t *item = name_row(row), *values = json_array();
        for (size_t step = 0; step < steps; step++)
            json_array_append_new(values, json_measure(whole_percent(row->line->values[step])));
        json_object_set_new(item, "values", values);
        json_array_append_new(out, item);
    }
    return out;
}

json_t *fleet_heat_map(struct store *store, const struct scope *scope, size_t boards,
                       bool has_instances, struct error *why)
{
    enum fleet_detail detail = boards <= FLEET_HEAT_MAP_ROWS ? FLEET_BY_GPU : FLEET_BY_HOST;
    struct measure measures[] = {fleet_gpu_utilization(detail), fleet_gpu_sm_activity(detail)};
    struct scope stepped = *scope;
    scope_fit_steps(&stepped, FLEET_HEAT_MAP_STEPS, 60);
    struct store_lines found[COUNT_OF(measures)] = {0}, *loads = &found[0], *activities = &found[1];
    if (!store_measures(store, measures, has_instances ? 2 : 1, &stepped, found, why))
        return NULL;
    row_list rows = merge(loads, activities, detail);
    json_int_t left_out = at_least_zero((int64_t)rows.count - FLEET_HEAT_MAP_ROWS);
    json_t *out = json_pack("{s:I, s:I, s:I, s:s, s:I, s:o}", "first", (json_int_t)loads->first_s,
                            "step", (json_int_t)stepped.step_s, "steps", (json_int_t)loads->steps,
                            "by", detail == FLEET_BY_GPU ? "gpu" : "host", "rows_left_out",
                            left_out, "rows", rows_json(&rows, loads->steps));
    json_object_set_new(out, "idlest", idlest_json(&rows));
    free(rows.items);
    store_lines_free(loads);
    store_lines_free(activities);
    return out;
}
