#include "config/library.h"

#include <string.h>

#include "base/nearest.h"
#include "config/built_in.h"
#include "config/directories.h"
#include "config/library_panel.h"

static const char *const top_keys[] = {"subsets", "dashboards", NULL};
static const char *const dashboard_keys[] = {"host", "job", NULL};

const struct library_panel *library_find(const struct library *library, const char *key)
{
    EACH (panel, library->panels)
        if (strcmp(panel->key, key) == 0)
            return panel;
    return NULL;
}

/* After the last panel of its section, or else of its group, or else of all. */
static size_t place_for(const struct library *library, const struct library_panel *panel)
{
    size_t in_group = library->panels.count, in_section = 0;
    for (size_t i = 0; i < library->panels.count; i++) {
        const struct library_panel *other = &library->panels.items[i];
        if (strcmp(other->group, panel->group) != 0)
            continue;
        in_group = i + 1;
        if (strcmp(other->section, panel->section) == 0)
            in_section = i + 1;
    }
    return in_section ? in_section : in_group;
}

/* Takes over `panel`. */
static void add_or_replace(struct library *library, const struct library_panel *panel)
{
    const struct library_panel *found = library_find(library, panel->key);
    if (found) {
        size_t at = (size_t)(found - library->panels.items);
        struct library_panel *old = &library->panels.items[at];
        bool stays =
            strcmp(old->group, panel->group) == 0 && strcmp(old->section, panel->section) == 0;
        library_free_panel(old);
        if (stays) {
            *old = *panel;
            return;
        }
        memmove(old, old + 1, (--library->panels.count - at) * sizeof *old);
    }
    size_t at = place_for(library, panel);
    ARRAY_RESERVE(library->panels, library->panels.count + 1);
    struct library_panel *place = &library->panels.items[at];
    memmove(place + 1, place, (library->panels.count++ - at) * sizeof *place);
    *place = *panel;
}

/* `name` is "Group / Section", or just the group. */
static void file_under(struct library_panel *panel, const char *name)
{
    const char *slash = strstr(name, " / ");
    panel->group = alloc_format("%.*s", slash ? (int)(slash - name) : (int)strlen(name), name);
    panel->section = alloc_string(slash ? slash + strlen(" / ") : "");
}

static bool merge_subset(struct library *library, struct yaml_file *file,
                         const struct yaml_entry *subset)
{
    yaml_entries panels = {0};
    char *name = NULL;
    bool sound = library_parse_text(file, subset->key_node, "a subset's name", "", &name) &&
                 yaml_get_mapping(file, subset->value, name, NULL, &panels);
    const yaml_node_t *type = yaml_find(&panels, "type");
    if (sound && type && type->type == YAML_SCALAR_NODE)
        sound = yaml_file_fail(file, subset->key_node,
                               "%.80s is a panel; put it under a subset's name", name);
    for (size_t i = 0; sound && i < panels.count; i++) {
        struct library_panel panel;
        sound = library_parse_panel(file, &panels.items[i], &panel);
        if (sound && library->panels.count == LIBRARY_MAX_PANELS &&
            !library_find(library, panel.key))
            sound = yaml_file_fail(file, panels.items[i].key_node, "over %d panels in all",
                                   LIBRARY_MAX_PANELS);
        file_under(&panel, name);
        if (sound)
            add_or_replace(library, &panel);
        else
            library_free_panel(&panel);
    }
    free(name);
    free(panels.items);
    return sound;
}

static bool add_key(const struct library *library, struct yaml_file *file, const yaml_node_t *node,
                    string_list *keys)
{
    struct nearest nearest = {0};
    if (!yaml_get_string(file, node, "a panel's key", &nearest.typed))
        return false;
    EACH (key, *keys)
        if (strcmp(*key, nearest.typed) == 0)
            return yaml_file_fail(file, node, "\"%.80s\" is given twice", *key);
    if (library_find(library, nearest.typed)) {
        *ARRAY_ADD(*keys) = alloc_string(nearest.typed);
        return true;
    }
    EACH (panel, library->panels)
        nearest_consider(&nearest, panel->key);
    if (nearest.best)
        return yaml_file_fail(file, node, "unknown panel \"%.80s\"; did you mean %s?",
                              nearest.typed, nearest.best);
    return yaml_file_fail(file, node, "unknown panel \"%.80s\"; docs/panels.md lists them",
                          nearest.typed);
}

static bool replace_dashboard(struct library *library, struct yaml_file *file,
                              const struct yaml_entry *dashboard)
{
    string_list *keys =
        strcmp(dashboard->key, "host") == 0 ? &library->host_keys : &library->job_keys;
    yaml_entries items = {0};
    bool sound = yaml_get_list(file, dashboard->value, dashboard->key, &items);
    string_list_free(keys);
    *keys = (string_list){0};
    for (size_t i = 0; sound && i < items.count; i++)
        sound = add_key(library, file, items.items[i].value, keys);
    free(items.items);
    return sound;
}

static bool merge_and_close(void *library, struct yaml_file *file)
{
    yaml_entries top = {0}, subsets = {0}, dashboards = {0};
    bool sound = yaml_get_top(file, top_keys, &top) &&
                 yaml_get_mapping(file, yaml_find(&top, "subsets"), "subsets", NULL, &subsets) &&
                 yaml_get_mapping(file, yaml_find(&top, "dashboards"), "dashboards", dashboard_keys,
                                  &dashboards);
    for (size_t i = 0; sound && i < subsets.count; i++)
        sound = merge_subset(library, file, &subsets.items[i]);
    for (size_t i = 0; sound && i < dashboards.count; i++)
        sound = replace_dashboard(library, file, &dashboards.items[i]);
    free(top.items);
    free(subsets.items);
    free(dashboards.items);
    yaml_file_close(file);
    return sound;
}

bool library_load(struct library *library, const char *config, struct error *why)
{
    struct yaml_file file;
    bool sound = true;
    *library = (struct library){0};
    for (const struct built_in_file *part = built_in_library; sound && part->name; part++)
        sound = yaml_file_parse(&file, part->name, text_of(part->content), why) &&
                merge_and_close(library, &file);
    sound = sound && config_merge_files("panels.yaml", config, merge_and_close, library, why);
    if (!sound)
        library_free(library);
    return sound;
}

void library_free(struct library *library)
{
    EACH (panel, library->panels)
        library_free_panel(panel);
    free(library->panels.items);
    string_list_free(&library->host_keys);
    string_list_free(&library->job_keys);
    *library = (struct library){0};
}
