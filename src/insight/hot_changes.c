/* Which functions grew, and which shrank, from one profile to another. */
#include "insight/figures.h"
#include "insight/hot_functions.h"

#define CHANGES_SHOWN 10

static const char *place_of(const json_t *function)
{
    const char *file = json_string_at(function, "file");
    return file ? basename(file) : json_string_at(function, "module");
}

static void note_shared_names(json_t *shared, const json_t *functions)
{
    json_t *seen = json_object(), *function;
    size_t index;
    json_array_foreach (functions, index, function) {
        const char *name = json_string_at(function, "name");
        json_object_set_new(json_object_get(seen, name) ? shared : seen, name, json_true());
    }
    json_decref(seen);
}

/* Files and programs get renamed between runs, so only namesakes are told apart by their place. */
static void add_side(json_t *rows, const json_t *functions, const json_t *shared, const char *side)
{
    const json_t *function;
    size_t index;
    json_array_foreach (functions, index, function) {
        const char *name = json_string_at(function, "name"), *place = place_of(function);
        char *label = place && json_object_get(shared, name) ? alloc_format("%s (%s)", name, place)
                                                             : alloc_string(name);
        if (!json_object_get(rows, label))
            json_object_set_new(rows, label,
                                json_pack("{s:s, s:s, s:i, s:i}", "label", label, "unit", "seconds",
                                          "old", 0, "new", 0));
        json_t *row = json_object_get(rows, label);
        figure_put(row, side, json_number_at(row, side) + json_number_at(function, "self_seconds"));
        free(label);
    }
}

static double growth_s(const json_t *row)
{
    return json_number_at(row, "new") - json_number_at(row, "old");
}

/* `sign` is 1 for those that grew most, and -1 for those that shrank most. */
static json_t *take_largest(json_t *rows, int sign)
{
    json_t *list = json_array();
    while (json_array_size(list) < CHANGES_SHOWN) {
        json_t *largest = NULL, *row;
        const char *label;
        json_object_foreach (rows, label, row)
            if (sign * growth_s(row) > (largest ? sign * growth_s(largest) : 0))
                largest = row;
        if (!largest)
            break;
        figure_put(largest, "change_percent",
                   100 * growth_s(largest) / json_number_at(largest, "old"));
        json_array_append(list, largest);
        json_object_del(rows, json_string_at(largest, "label"));
    }
    return list;
}

static json_t *compare_kind(const struct flame *old, const struct flame *new, enum flame_kind kind)
{
    json_t *before = hot_functions_describe_kind(old, kind, SIZE_MAX);
    json_t *after = hot_functions_describe_kind(new, kind, SIZE_MAX), *out = NULL;
    if (json_number_at(before, "samples") > 0 && json_number_at(after, "samples") > 0) {
        json_t *shared = json_object(), *rows = json_object();
        note_shared_names(shared, json_object_get(before, "top_functions"));
        note_shared_names(shared, json_object_get(after, "top_functions"));
        add_side(rows, json_object_get(before, "top_functions"), shared, "old");
        add_side(rows, json_object_get(after, "top_functions"), shared, "new");
        out = json_pack("{s:s, s:o, s:o}", "kind", flame_kind_names[kind], "grew",
                        take_largest(rows, 1), "shrank", take_largest(rows, -1));
        json_decref(shared);
        json_decref(rows);
    }
    json_decref(before);
    json_decref(after);
    return out;
}

json_t *hot_functions_compare(const struct flame *old, const struct flame *new)
{
    json_t *out = compare_kind(old, new, hot_functions_choose_kind(new));
    for (enum flame_kind kind = 0; !out && kind < FLAME_KINDS; kind++)
        out = compare_kind(old, new, kind);
    return out ? out : json_null();
}
