#include "config/library.h"

#include <string.h>

#include "base/array.h"
#include "base/nearest.h"
#include "config/built_in.h"
#include "config/directories.h"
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
    return ARRAY_FIND(old, library->panels,
                      strcmp(old->key, panel->key) == 0 &&
                          (library->kind == LIBRARY_OF_DASHBOARDS || old->is_borrowed ||
                           strcmp(old->subset, panel->subset) == 0));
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

static void select_once(panel_selection *selection, const struct panel *panel)
{
    if (!ARRAY_HAS(*selection, panel))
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
        if (column &&
            ARRAY_FIND(one, (*panel)->measures, one->column && strcmp(one->column, column) == 0))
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
    struct pool tried = {0};
    const char *own_key = key;
    for (const struct panel *holder; own_key && (holder = library_find(library, own_key));) {
        bool gives_way =
            strcmp(subset, LIBRARY_CUSTOM_SUBSET) != 0 || strcmp(holder->subset, subset) == 0;
        own_key = gives_way ? NULL : pool_format(&tried, "%s_%s", subset, own_key);
    }
    if (own_key)
        add_or_replace(library, panel_of_column(subset, own_key, key, type, column));
    pool_free(&tried);
}

static void check_length(struct yaml_value entry, const char *what, const char *text, size_t most)
{
    if (strlen(text) > most)
        yaml_fail(entry, "%s is over %zu bytes long", what, most);
}

static void check_key(struct yaml_value entry)
{
    size_t length = strspn(entry.name, KEY_CHARACTERS);
    if (!length || entry.name[length] || length > LIBRARY_MAX_KEY)
        yaml_fail(entry, "\"%.80s\" is no panel's key: use up to %d letters, digits, _ and -",
                  entry.name, LIBRARY_MAX_KEY);
}

/* panels.yaml has limits that JUmPER's format lacks. */
static void check_for_dashboards(struct yaml_value entry, const struct panel *panel)
{
    if (!*panel->title)
        yaml_fail(entry, "title is empty");
    check_length(entry, "a subset's name", panel->subset, LINE_MAX_TEXT);
    check_length(entry, "title", panel->title, LINE_MAX_TEXT);
    check_length(entry, "unit", panel->unit, LINE_MAX_TEXT);
    check_length(entry, "description", panel->description, MAX_DESCRIPTION);
    EACH (measure, panel->measures)
        check_length(entry, "label", measure->label, LINE_MAX_TEXT);
}

static void merge_subset(struct library *library, struct yaml_value subset)
{
    struct yaml_values entries = yaml_mapping(subset, NULL);
    if (yaml_is(yaml_field(&entries, "type"), YAML_SCALAR_NODE))
        yaml_fail(subset, "%.80s is a panel; put it under a subset's name", subset.name);
    EACH (entry, entries) {
        if (library->kind == LIBRARY_OF_DASHBOARDS)
            check_key(*entry);
        struct panel panel = panel_read(subset.name, *entry);
        if (library->kind == LIBRARY_OF_DASHBOARDS)
            check_for_dashboards(*entry, &panel);
        if (library->panels.count >= MAX_PANELS + library->borrowed &&
            !find_replaced(library, &panel))
            yaml_fail(*entry, "over %d panels in all", MAX_PANELS);
        if (subset.file->has_failed)
            panel_free(&panel);
        else
            add_or_replace(library, panel);
    }
}

/* A dashboard lists keys, each once. The default subsets are whatever --metrics takes. */
static void replace_list(const struct library *library, struct yaml_value list, string_list *names)
{
    if (!list.node || list.file->has_failed)
        return;
    string_list_free(names);
    struct yaml_values items = yaml_list(list, "a panel's name");
    panel_selection found = {0};
    struct error why;
    EACH (item, items) {
        const char *name = yaml_string(*item, NULL);
        if (!name)
            break;
        bool is_of_plots = library->kind == LIBRARY_OF_PLOTS;
        if (!is_of_plots && string_list_has(names, name))
            yaml_fail(*item, "\"%.80s\" is given twice", name);
        found.count = 0;
        if (is_of_plots ? strcmp(name, LIBRARY_CUSTOM_SUBSET) == 0 ||
                              library_select(library, name, &found, &why)
                        : library_find(library, name) || explain_unknown(library, name, &why))
            *ARRAY_ADD(*names) = alloc_string(name);
        else
            yaml_fail(*item, "%s", why.text);
    }
    free(found.items);
}

static void merge_file(void *target, struct yaml_file *file)
{
    struct library *library = target;
    struct yaml_values top = yaml_top(file, kinds[library->kind].top_keys);
    struct yaml_values subsets = yaml_mapping(yaml_field(&top, "subsets"), NULL);
    EACH (subset, subsets)
        merge_subset(library, *subset);
    if (library->is_for_borrowing)
        return;
    if (library->kind == LIBRARY_OF_PLOTS) {
        replace_list(library, yaml_field(&top, "default_subsets"), &library->default_subsets);
        return;
    }
    struct yaml_values boards =
        yaml_mapping(yaml_field(&top, "dashboards"), YAML_WORDS("host", "job"));
    replace_list(library, yaml_field(&boards, "host"), &library->host_keys);
    replace_list(library, yaml_field(&boards, "job"), &library->job_keys);
}

bool library_merge_text(struct library *library, const char *name, const char *content,
                        struct error *why)
{
    return config_merge_text(name, content, merge_file, library, why);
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

    struct library other = {.kind = is_of_plots ? LIBRARY_OF_DASHBOARDS : LIBRARY_OF_PLOTS,
                            .is_for_borrowing = true};
    if (!config_merge_files(kinds[other.kind].file, config, merge_file, &other, why))
        library->warning = *why;
    EACH (panel, other.panels)
        borrow(library, *panel);
    free(other.panels.items);

    bool sound = config_merge_files(kinds[kind].file, config, merge_file, library, why);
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
