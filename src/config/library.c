#include "config/library.h"

#include <string.h>

#include "base/nearest.h"
#include "config/built_in.h"
#include "config/directories.h"
#include "config/panel_columns.h"
#include "config/panel_line.h"

#define MAX_PANELS 2000
#define MAX_DESCRIPTION 2000
#define MAX_CUSTOM_BY_DEFAULT 12
/* A dashboard's key goes into addresses and the names of files. */
#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static const struct {
    const char *file, *top_keys[3];
} kinds[] = {
    [LIBRARY_OF_PLOTS] = {"plots.yaml", {"subsets", "default_subsets", NULL}},
    [LIBRARY_OF_DASHBOARDS] = {"panels.yaml", {"subsets", "dashboards", NULL}},
};

const struct panel *library_find(const struct library *library, const char *key)
{
    for (size_t i = library->panels.count; i--;)
        if (strcmp(library->panels.items[i].key, key) == 0)
            return &library->panels.items[i];
    return NULL;
}

/* Plots are told apart by subset and key, as in JUmPER, and dashboards' panels by key alone. */
static struct panel *find_replaced(const struct library *library, const struct panel *panel)
{
    EACH (old, library->panels)
        if (strcmp(old->key, panel->key) == 0 &&
            (library->kind == LIBRARY_OF_DASHBOARDS || old->is_borrowed ||
             strcmp(old->subset, panel->subset) == 0))
            return old;
    return NULL;
}

/* After the last panel of its subset, or else of its group, or else of all. */
static size_t place_for(const struct library *library, const struct panel *panel)
{
    size_t in_group = 0;
    for (size_t end = library->panels.count; end; end--) {
        const struct panel *other = &library->panels.items[end - 1];
        if (strcmp(other->subset, panel->subset) == 0)
            return end;
        if (!in_group && strcmp(other->group, panel->group) == 0)
            in_group = end;
    }
    return in_group ? in_group : library->panels.count;
}

/* Takes over `panel`. */
static void add_or_replace(struct library *library, struct panel panel)
{
    struct panel *old = find_replaced(library, &panel);
    if (old) {
        bool stays = strcmp(old->subset, panel.subset) == 0;
        panel_free(old);
        *old = panel;
        if (stays)
            return;
        size_t following = --library->panels.count - (size_t)(old - library->panels.items);
        memmove(old, old + 1, following * sizeof *old);
    }
    size_t at = place_for(library, &panel);
    ARRAY_RESERVE(library->panels, library->panels.count + 1);
    struct panel *place = &library->panels.items[at];
    memmove(place + 1, place, (library->panels.count++ - at) * sizeof *place);
    *place = panel;
}

bool panel_selection_has(const panel_selection *selection, const struct panel *panel)
{
    EACH (chosen, *selection)
        if (*chosen == panel)
            return true;
    return false;
}

static void select_once(panel_selection *selection, const struct panel *panel)
{
    if (!panel_selection_has(selection, panel))
        *ARRAY_ADD(*selection) = panel;
}

static bool explain_unknown(const struct library *library, const char *name, struct error *why)
{
    bool is_of_plots = library->kind == LIBRARY_OF_PLOTS;
    const char *noun = is_of_plots ? "metric" : "panel";
    struct nearest nearest = {.typed = name};
    EACH (panel, library->panels) {
        if (is_of_plots)
            nearest_consider(&nearest, panel->subset);
        nearest_consider(&nearest, panel->key);
    }
    if (nearest.best)
        return error_set(why, "unknown %s \"%.80s\"; did you mean %s?", noun, name, nearest.best);
    return error_set(why, "unknown %s \"%.80s\"; `jobvitals %s` shows them", noun, name,
                     is_of_plots ? "plot --list" : "library");
}

bool library_select(const struct library *library, const char *name, panel_selection *out,
                    struct error *why)
{
    bool is_subset = false;
    EACH (panel, library->panels) {
        if (strcmp(panel->subset, name) == 0 || strcmp(name, "all") == 0) {
            select_once(out, panel);
            is_subset = true;
        }
    }
    const struct panel *by_key = is_subset ? NULL : library_find(library, name);
    if (by_key)
        select_once(out, by_key);
    return is_subset || by_key || explain_unknown(library, name, why);
}

static bool draws_column(const panel_selection *selection, const char *column)
{
    EACH (panel, *selection)
        EACH (measure, (*panel)->measures)
            if (column && measure->column && strcmp(measure->column, column) == 0)
                return true;
    return false;
}

void library_select_defaults(const struct library *library, panel_selection *out)
{
    struct error why;
    EACH (name, library->default_subsets)
        library_select(library, *name, out, &why);
    library_select(library, "gpu", out, &why);
    library_select(library, "gpu_all", out, &why);
    size_t most = out->count + MAX_CUSTOM_BY_DEFAULT;
    EACH (panel, library->panels)
        if (strcmp(panel->subset, LIBRARY_CUSTOM_SUBSET) == 0 && out->count < most &&
            panel->measures.count && !draws_column(out, panel->measures.items->column))
            select_once(out, panel);
}

void library_add_for_column(struct library *library, const char *subset, const char *key,
                            enum panel_type type, const char *column)
{
    char *own_key = alloc_string(key);
    for (const struct panel *holder; (holder = library_find(library, own_key));) {
        char *taken = own_key;
        bool gives_way =
            strcmp(subset, LIBRARY_CUSTOM_SUBSET) != 0 || strcmp(holder->subset, subset) == 0;
        own_key = gives_way ? NULL : alloc_format("%s_%s", subset, taken);
        free(taken);
        if (gives_way)
            return;
    }
    add_or_replace(library, panel_of_column(subset, own_key, key, type, column));
    free(own_key);
}

static bool check_length(struct yaml_file *file, const yaml_node_t *node, const char *what,
                         const char *text, size_t most)
{
    return strlen(text) <= most ||
           yaml_file_fail(file, node, "%s is over %zu bytes long", what, most);
}

/* panels.yaml has limits that JUmPER's format lacks. */
static bool check_for_dashboards(struct yaml_file *file, const yaml_node_t *node,
                                 const struct panel *panel)
{
    EACH (measure, panel->measures)
        if (!check_length(file, node, "label", measure->label, LINE_MAX_TEXT))
            return false;
    return (*panel->title || yaml_file_fail(file, node, "title is empty")) &&
           check_length(file, node, "a subset's name", panel->subset, LINE_MAX_TEXT) &&
           check_length(file, node, "title", panel->title, LINE_MAX_TEXT) &&
           check_length(file, node, "unit", panel->unit, LINE_MAX_TEXT) &&
           check_length(file, node, "description", panel->description, MAX_DESCRIPTION);
}

static bool merge_panel(struct library *library, struct yaml_file *file, const char *subset,
                        const struct yaml_entry *entry)
{
    bool is_of_plots = library->kind == LIBRARY_OF_PLOTS;
    size_t length = strspn(entry->key, KEY_CHARACTERS);
    if (!is_of_plots && (!length || entry->key[length] || length > LIBRARY_MAX_KEY))
        return yaml_file_fail(file, entry->key_node,
                              "\"%.80s\" is no panel's key: use up to %d letters, digits, _ and -",
                              entry->key, LIBRARY_MAX_KEY);
    struct panel panel;
    bool sound =
        panel_read(file, subset, entry, &panel) &&
        (is_of_plots || check_for_dashboards(file, entry->key_node, &panel)) &&
        (library->panels.count < MAX_PANELS + library->borrowed || find_replaced(library, &panel) ||
         yaml_file_fail(file, entry->key_node, "over %d panels in all", MAX_PANELS));
    if (sound)
        add_or_replace(library, panel);
    else
        panel_free(&panel);
    return sound;
}

static bool merge_subset(struct library *library, struct yaml_file *file,
                         const struct yaml_entry *subset)
{
    yaml_entries panels = {0};
    bool sound = yaml_get_mapping(file, subset->value, subset->key, NULL, &panels);
    const yaml_node_t *type = yaml_find(&panels, "type");
    if (sound && type && type->type == YAML_SCALAR_NODE)
        sound = yaml_file_fail(file, subset->key_node,
                               "%.80s is a panel; put it under a subset's name", subset->key);
    EACH (entry, panels)
        sound = sound && merge_panel(library, file, subset->key, entry);
    free(panels.items);
    return sound;
}

/* A dashboard lists keys, each once. The default subsets are whatever --metrics takes. */
static bool check_listed(const struct library *library, const string_list *earlier,
                         const char *name, struct error *why)
{
    if (library->kind == LIBRARY_OF_DASHBOARDS)
        return string_list_has(earlier, name)
                   ? error_set(why, "\"%.80s\" is given twice", name)
                   : library_find(library, name) || explain_unknown(library, name, why);
    panel_selection found = {0};
    bool is_known =
        strcmp(name, LIBRARY_CUSTOM_SUBSET) == 0 || library_select(library, name, &found, why);
    free(found.items);
    return is_known;
}

/* It leaves `names` as they are if `holder` lacks `key`. */
static bool replace_list(struct library *library, struct yaml_file *file,
                         const yaml_entries *holder, const char *key, string_list *names)
{
    if (!yaml_find(holder, key))
        return true;
    yaml_entries items = {0};
    bool sound = yaml_get_list(file, yaml_find(holder, key), key, &items);
    string_list_free(names);
    *names = (string_list){0};
    for (size_t i = 0; sound && i < items.count; i++) {
        const yaml_node_t *node = items.items[i].value;
        const char *name;
        struct error why;
        sound = yaml_get_string(file, node, "a panel's name", &name) &&
                (check_listed(library, names, name, &why) ||
                 yaml_file_fail(file, node, "%s", why.text));
        if (sound)
            *ARRAY_ADD(*names) = alloc_string(name);
    }
    free(items.items);
    return sound;
}

static bool replace_lists(struct library *library, struct yaml_file *file, const yaml_entries *top)
{
    static const char *const names[] = {"host", "job", NULL};
    yaml_entries boards = {0};
    bool sound =
        replace_list(library, file, top, "default_subsets", &library->default_subsets) &&
        yaml_get_mapping(file, yaml_find(top, "dashboards"), "dashboards", names, &boards) &&
        replace_list(library, file, &boards, "host", &library->host_keys) &&
        replace_list(library, file, &boards, "job", &library->job_keys);
    free(boards.items);
    return sound;
}

/* Closes the file. */
static bool merge_file(struct library *library, struct yaml_file *file, bool with_lists)
{
    yaml_entries top = {0}, subsets = {0};
    bool sound = yaml_get_top(file, kinds[library->kind].top_keys, &top) &&
                 yaml_get_mapping(file, yaml_find(&top, "subsets"), "subsets", NULL, &subsets);
    EACH (subset, subsets)
        sound = sound && merge_subset(library, file, subset);
    sound = sound && (!with_lists || replace_lists(library, file, &top));
    free(top.items);
    free(subsets.items);
    yaml_file_close(file);
    return sound;
}

static bool merge_all(void *library, struct yaml_file *file)
{
    return merge_file(library, file, true);
}

/* A borrowed file's lists name built-in panels that are not loaded. */
static bool merge_only_panels(void *library, struct yaml_file *file)
{
    return merge_file(library, file, false);
}

bool library_merge_text(struct library *library, const char *name, const char *content,
                        struct error *why)
{
    struct yaml_file file;
    return yaml_file_parse(&file, name, text_of(content), why) && merge_all(library, &file);
}

/* Takes over `panel`. It displaces no other, so a key that is in use gets a number. */
static void borrow(struct library *library, struct panel panel)
{
    char *stem = panel.key;
    for (char *at = stem; *(at += strspn(at, KEY_CHARACTERS));)
        *at = '_';
    panel.key = alloc_format("%.*s", LIBRARY_MAX_KEY, stem);
    for (int number = 2; !*panel.key || library_find(library, panel.key); number++) {
        free(panel.key);
        panel.key = alloc_format("%.*s_%d", LIBRARY_MAX_KEY - (int)strlen("_9999"), stem, number);
    }
    panel.is_borrowed = true;
    add_or_replace(library, panel);
    library->borrowed++;
    free(stem);
}

/* The other file comes before the library's own, whose panels then win and whose lists can name
 * the borrowed ones. */
bool library_load(struct library *library, enum library_kind kind, const char *config,
                  struct error *why)
{
    const struct built_in_file plots[] = {{"built-in plots.yaml", built_in_plots_yaml}, {0}};
    bool is_of_plots = kind == LIBRARY_OF_PLOTS;
    *library = (struct library){.kind = kind};
    for (const struct built_in_file *part = is_of_plots ? plots : built_in_library; part->name;
         part++)
        if (!library_merge_text(library, part->name, part->content, why))
            return false;

    struct library other = {.kind = is_of_plots ? LIBRARY_OF_DASHBOARDS : LIBRARY_OF_PLOTS};
    if (!config_merge_files(kinds[other.kind].file, config, merge_only_panels, &other, why))
        library->warning = *why;
    EACH (panel, other.panels)
        borrow(library, *panel);
    free(other.panels.items);

    bool sound = config_merge_files(kinds[kind].file, config, merge_all, library, why);
    EACH (panel, library->panels)
        if (!is_of_plots)
            panel_columns_to_metrics(panel);
    return sound;
}

void library_free(struct library *library)
{
    EACH (panel, library->panels)
        panel_free(panel);
    free(library->panels.items);
    string_list_free(&library->default_subsets);
    string_list_free(&library->host_keys);
    string_list_free(&library->job_keys);
}
