#include "config/plots.h"

#include <math.h>

#include "base/nearest.h"
#include "config/built_in.h"

static const char *const top_keys[] = {"default_subsets", "subsets", NULL};

/* Takes over `spec`. */
static void add_or_replace(struct plots *plots, const struct plot_spec *spec)
{
    for (size_t i = 0; i < plots->specs.count; i++) {
        struct plot_spec *old = &plots->specs.items[i];
        if (strcmp(old->key, spec->key) == 0 && strcmp(old->subset, spec->subset) == 0) {
            plot_spec_free(old);
            *old = *spec;
            return;
        }
    }
    *ARRAY_ADD(plots->specs) = *spec;
}

static bool merge_subset(struct plots *plots, struct yaml_file *file,
                         const struct yaml_entry *subset)
{
    yaml_entries panels = {0};
    bool sound = yaml_get_mapping(file, subset->value, subset->key, NULL, &panels);
    const yaml_node_t *type = yaml_find(&panels, "type");
    if (sound && type && type->type == YAML_SCALAR_NODE)
        sound = yaml_file_fail(file, subset->key_node,
                               "%.80s is a panel; put it under a subset's name", subset->key);
    for (size_t i = 0; sound && i < panels.count; i++) {
        struct plot_spec spec;
        sound = plot_spec_parse(file, &panels.items[i], &spec);
        if (sound && plots->specs.count == PLOTS_MAX_PANELS)
            sound = yaml_file_fail(file, subset->key_node, "over %d panels", PLOTS_MAX_PANELS);
        spec.subset = alloc_string(subset->key);

        if (sound)
            add_or_replace(plots, &spec);
        else
            plot_spec_free(&spec);
    }
    free(panels.items);
    return sound;
}

static void clear_defaults(struct plots *plots)
{
    while (plots->default_subsets.count)
        free(plots->default_subsets.items[--plots->default_subsets.count]);
}

static bool replace_defaults(struct plots *plots, struct yaml_file *file, const yaml_node_t *node)
{
    yaml_entries names = {0};
    plot_selection found = {0};
    bool sound = yaml_get_list(file, node, "default_subsets", &names);
    clear_defaults(plots);
    for (size_t i = 0; sound && i < names.count; i++) {
        const char *name;
        struct error why;
        found.count = 0;
        sound =
            yaml_get_string(file, names.items[i].value, "a subset", &name) &&
            (strcmp(name, PLOTS_CUSTOM_SUBSET) == 0 || plots_select(plots, name, &found, &why) ||
             yaml_file_fail(file, names.items[i].value, "%s", why.text));
        if (sound)
            *ARRAY_ADD(plots->default_subsets) = alloc_string(name);
    }
    free(found.items);
    free(names.items);
    return sound;
}

static bool merge_and_close(void *plots, struct yaml_file *file)
{
    yaml_entries top = {0}, subsets = {0};
    bool sound = yaml_get_top(file, top_keys, &top) &&
                 yaml_get_mapping(file, yaml_find(&top, "subsets"), "subsets", NULL, &subsets);
    for (size_t i = 0; sound && i < subsets.count; i++)
        sound = merge_subset(plots, file, &subsets.items[i]);
    if (sound && yaml_find(&top, "default_subsets"))
        sound = replace_defaults(plots, file, yaml_find(&top, "default_subsets"));
    free(top.items);
    free(subsets.items);
    yaml_file_close(file);
    return sound;
}

bool plots_merge_text(struct plots *plots, const char *name, const char *content, struct error *why)
{
    struct yaml_file file;
    return yaml_file_parse(&file, name, text_of(content), why) && merge_and_close(plots, &file);
}

bool plots_load(struct plots *plots, const char *chosen, struct error *why)
{
    return plots_merge_text(plots, "built-in plots.yaml", built_in_plots_yaml, why) &&
           config_merge_files("plots.yaml", chosen, merge_and_close, plots, why);
}

static void add_once(plot_selection *selection, const struct plot_spec *spec)
{
    for (size_t i = 0; i < selection->count; i++)
        if (selection->items[i] == spec)
            return;
    *ARRAY_ADD(*selection) = spec;
}

static bool explain_unknown(const struct plots *plots, const char *name, struct error *why)
{
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < plots->specs.count; i++) {
        nearest_consider(&nearest, plots->specs.items[i].subset);
        nearest_consider(&nearest, plots->specs.items[i].key);
    }
    if (nearest.best)
        return error_set(why, "unknown metric \"%.80s\"; did you mean %s?", name, nearest.best);
    return error_set(why, "unknown metric \"%.80s\"; `jobvitals plot --list` shows them", name);
}

bool plots_select(const struct plots *plots, const char *name, plot_selection *out,
                  struct error *why)
{
    const struct plot_spec *by_key = NULL;
    bool is_subset = false;
    for (size_t i = 0; i < plots->specs.count; i++) {
        const struct plot_spec *spec = &plots->specs.items[i];
        if (strcmp(spec->subset, name) == 0 || strcmp(name, "all") == 0) {
            add_once(out, spec);
            is_subset = true;
        } else if (strcmp(spec->key, name) == 0) {
            by_key = spec;
        }
    }
    if (!is_subset && by_key)
        add_once(out, by_key);
    return is_subset || by_key || explain_unknown(plots, name, why);
}

static bool draws_column(const plot_selection *selection, const char *column)
{
    for (size_t i = 0; i < selection->count; i++)
        EACH (line, selection->items[i]->lines)
            if (strcmp(line->column, column) == 0)
                return true;
    return false;
}

void plots_select_defaults(const struct plots *plots, plot_selection *out)
{
    struct error why;
    EACH (name, plots->default_subsets)
        plots_select(plots, *name, out, &why);
    plots_select(plots, "gpu", out, &why);
    plots_select(plots, "gpu_all", out, &why);
    size_t most = out->count + PLOTS_MAX_CUSTOM_BY_DEFAULT;
    EACH (spec, plots->specs)
        if (strcmp(spec->subset, PLOTS_CUSTOM_SUBSET) == 0 && out->count < most &&
            !draws_column(out, spec->lines.items->column))
            add_once(out, spec);
}

void plots_add_for_column(struct plots *plots, const char *subset, const char *key,
                          enum plot_type type, const char *column)
{
    bool is_custom = strcmp(subset, PLOTS_CUSTOM_SUBSET) == 0;
    char *own_key = alloc_string(key);
    EACH (spec, plots->specs) {
        if (strcmp(spec->key, own_key) != 0)
            continue;
        free(own_key);
        if (!is_custom || strcmp(spec->subset, subset) == 0)
            return;
        own_key = alloc_format("%s_%s", subset, key);
    }
    struct plot_spec *spec = ARRAY_ADD(plots->specs);
    *spec = (struct plot_spec){.subset = alloc_string(subset),
                               .key = own_key,
                               .title = alloc_string(key),
                               .type = type,
                               .y_min = NAN,
                               .y_max = NAN};
    plot_spec_add_line(spec, column, key);
}

void plots_free(struct plots *plots)
{
    for (size_t i = 0; i < plots->specs.count; i++)
        plot_spec_free(&plots->specs.items[i]);
    free(plots->specs.items);
    clear_defaults(plots);
    free(plots->default_subsets.items);
}
