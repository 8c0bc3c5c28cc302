#include "config/library_panel.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "config/plots.h"

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* The first four are those of plots.yaml. */
enum form {
    SINGLE,
    SUMMARY,
    MULTI,
    COMPOSITE,
    SCORE,
    FLAME
};

static const char *const form_names[] = {[SINGLE] = "single_series",
                                         [SUMMARY] = "summary_series",
                                         [MULTI] = "multi_series",
                                         [COMPOSITE] = "composite_series",
                                         [SCORE] = "score",
                                         [FLAME] = "flame_graph",
                                         NULL};
static const char *const measure_keys[] = {MEASURE_KEYS, NULL};
static const char *const panel_keys[] = {"type",  "title",  "unit",       "description", "ylim",
                                         "stack", "series", MEASURE_KEYS, NULL};

bool library_parse_text(struct yaml_file *file, const yaml_node_t *node, const char *what,
                        const char *fallback, char **out)
{
    size_t most = strcmp(what, "description") == 0 ? LIBRARY_MAX_DESCRIPTION : LIBRARY_MAX_TEXT;
    const char *text = fallback;
    if (node && !yaml_get_string(file, node, what, &text))
        return false;
    if (strlen(text) > most)
        return yaml_file_fail(file, node, "%s is over %zu bytes long", what, most);
    char *end = *out = alloc_string(text);
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            *end++ = *text;
        else if (end > *out && text[1] && !isspace((unsigned char)text[1]))
            *end++ = ' ';
    *end = '\0';
    text_make_printable(*out);
    return true;
}

static bool refuse(struct yaml_file *file, const yaml_entries *fields, enum form form,
                   const char *const *keys)
{
    for (; *keys; keys++)
        if (yaml_find(fields, *keys))
            return yaml_file_fail(file, yaml_find(fields, *keys), "a %s takes no \"%s\"",
                                  form_names[form], *keys);
    return true;
}

static bool parse_series(struct yaml_file *file, const struct measure_fields *whole,
                         struct library_panel *panel)
{
    const yaml_node_t *node = yaml_find(whole->own, "series");
    yaml_entries items = {0};
    bool sound = yaml_get_list(file, node, "series", &items);
    if (sound && (items.count == 0 || items.count > LIBRARY_MAX_ITEMS))
        sound = yaml_file_fail(file, node ? node : whole->node,
                               "a composite_series needs \"series\", with 1 to %d items",
                               LIBRARY_MAX_ITEMS);
    for (size_t i = 0; sound && i < items.count; i++) {
        yaml_entries own = {0};
        struct measure_fields fields = {items.items[i].value, &own, whole->own};
        sound = yaml_get_mapping(file, fields.node, "an item of series", measure_keys, &own) &&
                library_parse_measure(file, &fields, ARRAY_ADD(panel->measures));
        free(own.items);
    }
    free(items.items);
    return sound;
}

static bool parse_summary(struct yaml_file *file, const struct measure_fields *fields,
                          struct library_panel *panel)
{
    static const struct {
        const char *label;
        enum across across;
    } lines[] = {{"Min", ACROSS_LEAST}, {"Average", ACROSS_MEAN}, {"Max", ACROSS_MOST}};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct measure *measure = ARRAY_ADD(panel->measures);
        if (!library_parse_measure(file, fields, measure))
            return false;
        free(measure->label);
        measure->label = alloc_string(lines[i].label);
        measure->across = lines[i].across;
    }
    return true;
}

static bool parse_measures(struct yaml_file *file, const struct measure_fields *fields,
                           enum form form, struct library_panel *panel)
{
    const char *const *const foreign_keys[] = {
        [SINGLE] = (const char *const[]){"series", "by", NULL},
        [SUMMARY] = (const char *const[]){"series", "across", "minus", "over", "color", NULL},
        [MULTI] = (const char *const[]){"series", "color", NULL},
        [COMPOSITE] = (const char *const[]){NULL},
        [SCORE] = (const char *const[]){"series", "by", "stack", "ylim", NULL},
        [FLAME] = (const char *const[]){"series", "stack", "ylim", MEASURE_KEYS, NULL},
    };
    if (!refuse(file, fields->own, form, foreign_keys[form]))
        return false;
    if (form == FLAME)
        return true;
    if (form == COMPOSITE)
        return parse_series(file, fields, panel);
    if (form == SUMMARY)
        return parse_summary(file, fields, panel);
    return library_parse_measure(file, fields, ARRAY_ADD(panel->measures)) &&
           (form != MULTI || panel->measures.items->by.count ||
            yaml_file_fail(file, fields->node, "%s is a multi_series, so it needs \"by\"",
                           panel->key));
}

/* As in plots.yaml, a line with no other name gets that of what it draws. */
static void name_lines(struct library_panel *panel)
{
    EACH (measure, panel->measures) {
        if (*measure->label || (measure->by.count && panel->measures.count == 1))
            continue;
        free(measure->label);
        measure->label =
            alloc_string(panel->measures.count == 1 ? panel->title : measure->terms.items->metric);
    }
}

static bool selects_only_jobs(const struct selection *selection)
{
    EACH (filter, selection->where) {
        bool names_system = false;
        EACH (value, filter->values)
            names_system |= strcmp(*value, "system") == 0;
        if (strcmp(filter->label, "level") == 0 && names_system == filter->excludes)
            return true;
    }
    return strncmp(selection->metric, "job_", strlen("job_")) == 0;
}

static bool needs_job(const struct library_panel *panel)
{
    EACH (measure, panel->measures)
        EACH (term, measure->terms)
            if (!selects_only_jobs(term))
                return false;
    return panel->measures.count > 0;
}

static bool parse_fields(struct yaml_file *file, const struct yaml_entry *entry,
                         const yaml_entries *own, struct library_panel *panel)
{
    const yaml_node_t *type = yaml_find(own, "type"), *stack = yaml_find(own, "stack");
    struct measure_fields fields = {.node = entry->key_node, .own = own};
    int form;
    if (!type)
        return yaml_file_fail(file, entry->key_node, "%s needs a type", entry->key);
    if (!yaml_get_choice(file, type, "type", form_names, &form) ||
        !library_parse_text(file, yaml_find(own, "title"), "title", entry->key, &panel->title) ||
        !library_parse_text(file, yaml_find(own, "unit"), "unit", "", &panel->unit) ||
        !library_parse_text(file, yaml_find(own, "description"), "description", "",
                            &panel->description) ||
        (stack && !yaml_get_boolean(file, stack, "stack", &panel->stacks_lines)) ||
        !plots_parse_ylim(file, yaml_find(own, "ylim"), &panel->y_min, &panel->y_max) ||
        !parse_measures(file, &fields, (enum form)form, panel))
        return false;
    if (!*panel->title)
        return yaml_file_fail(file, yaml_find(own, "title"), "title is empty");
    panel->type = form == SCORE ? LIBRARY_SCORE : form == FLAME ? LIBRARY_FLAME : LIBRARY_LINES;
    if (form == SCORE) {
        panel->y_min = 0;
        panel->y_max = 100;
    }
    panel->is_of_job = needs_job(panel);
    name_lines(panel);
    return true;
}

static bool check_keys(struct yaml_file *file, const yaml_entries *fields)
{
    static const char *const of_plots[] = {"column", "columns", "prefix", NULL};
    int position;
    EACH (field, *fields) {
        if (text_is_among(text_of(field->key), of_plots))
            return yaml_file_fail(file, field->key_node,
                                  "%s is for plots.yaml; a dashboard's panel names a \"metric\"",
                                  field->key);
        if (!yaml_get_choice(file, field->key_node, "key", panel_keys, &position))
            return false;
    }
    return true;
}

bool library_parse_panel(struct yaml_file *file, const struct yaml_entry *entry,
                         struct library_panel *panel)
{
    *panel = (struct library_panel){.key = alloc_string(entry->key), .y_min = NAN, .y_max = NAN};
    size_t length = strspn(entry->key, KEY_CHARACTERS);
    if (!length || entry->key[length] || length > LIBRARY_MAX_KEY)
        return yaml_file_fail(file, entry->key_node,
                              "\"%.80s\" is no panel's key: use up to %d letters, digits, _ and -",
                              entry->key, LIBRARY_MAX_KEY);
    yaml_entries fields = {0};
    bool sound = yaml_get_mapping(file, entry->value, entry->key, NULL, &fields) &&
                 check_keys(file, &fields) && parse_fields(file, entry, &fields, panel);
    free(fields.items);
    return sound;
}

void library_free_panel(struct library_panel *panel)
{
    EACH (measure, panel->measures)
        library_free_measure(measure);
    free(panel->measures.items);
    free(panel->key);
    free(panel->title);
    free(panel->description);
    free(panel->group);
    free(panel->section);
    free(panel->unit);
}
