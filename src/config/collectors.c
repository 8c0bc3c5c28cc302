#include "config/collectors.h"

#include <math.h>

#include "base/clock.h"
#include "config/built_in.h"
#include "config/directories.h"
#include "config/yaml_file.h"

#define SHORTEST_INTERVAL_SECONDS 0.1
#define LONGEST_INTERVAL_SECONDS 86400
#define EVERY_COLLECTOR "all"
/* They slow the job, so they are only ever turned on by name. */
#define NOT_AMONG_ALL "job_counters"

struct merge {
    struct collector_settings *settings;
    enum collect_purpose purpose;
    struct yaml_file file;
};

struct collector_setting *collectors_find(const struct collector_settings *settings,
                                          const char *name)
{
    for (size_t i = 0; i < settings->of.count; i++)
        if (strcmp(settings->of.items[i].name, name) == 0)
            return &settings->of.items[i];
    return NULL;
}

static bool is_among(const char *word, const char *list)
{
    struct text rest = text_of(list);
    for (struct text item; text_split(&rest, ' ', &item);)
        if (strlen(word) == item.length && strncasecmp(word, item.start, item.length) == 0)
            return true;
    return false;
}

static bool get_switch(struct merge *merge, const yaml_node_t *node, const char *what, bool *out)
{
    if (yaml_is_null(node) || node->type != YAML_SCALAR_NODE)
        return yaml_file_fail(&merge->file, node, "%s must be true, false or node", what);
    const char *word = (const char *)node->data.scalar.value;
    *out = is_among(word, "true yes on") ||
           (is_among(word, "node") && merge->purpose == COLLECT_FOR_NODE);
    return is_among(word, "true yes on false no off node") ||
           yaml_file_fail(&merge->file, node, "%s must be true, false or node, not \"%.80s\"", what,
                          word);
}

static bool get_interval(struct merge *merge, const yaml_node_t *node, int64_t *out)
{
    double seconds;
    if (!yaml_get_number(&merge->file, node, "interval", &seconds))
        return false;
    if (seconds != 0 && (seconds < SHORTEST_INTERVAL_SECONDS || seconds > LONGEST_INTERVAL_SECONDS))
        return yaml_file_fail(&merge->file, node,
                              "interval must be %g to %d seconds, or 0 for every sample",
                              SHORTEST_INTERVAL_SECONDS, LONGEST_INTERVAL_SECONDS);
    *out = llround(seconds * (double)NS_PER_SECOND);
    return true;
}

static bool apply(struct merge *merge, const struct yaml_entry *entry,
                  struct collector_setting *setting)
{
    static const char *const keys[] = {"enabled", "detail", "interval", NULL};
    if (entry->value->type != YAML_MAPPING_NODE)
        return get_switch(merge, entry->value, entry->key, &setting->enabled);
    yaml_entries fields = {0};
    bool sound = yaml_get_mapping(&merge->file, entry->value, entry->key, keys, &fields);
    for (size_t i = 0; sound && i < fields.count; i++) {
        const struct yaml_entry *field = &fields.items[i];
        if (strcmp(field->key, "interval") == 0)
            sound = get_interval(merge, field->value, &setting->interval_ns);
        else
            sound = get_switch(merge, field->value, field->key,
                               strcmp(field->key, "detail") == 0 ? &setting->detail
                                                                 : &setting->enabled);
    }
    free(fields.items);
    return sound;
}

static bool apply_to_all(struct merge *merge, const struct yaml_entry *entry)
{
    for (size_t i = 0; i < merge->settings->of.count; i++) {
        struct collector_setting *setting = &merge->settings->of.items[i], changed = *setting;
        if (!apply(merge, entry, &changed))
            return false;
        if (strcmp(setting->name, NOT_AMONG_ALL) != 0 || !changed.enabled)
            *setting = changed;
    }
    return true;
}

static bool check_name(struct merge *merge, const struct yaml_entry *entry)
{
    const char **names = alloc_zeroed(merge->settings->of.count + 2, sizeof *names);
    names[0] = EVERY_COLLECTOR;
    for (size_t i = 0; i < merge->settings->of.count; i++)
        names[i + 1] = merge->settings->of.items[i].name;
    int position;
    bool known = yaml_get_choice(&merge->file, entry->key_node, "collector", names, &position);
    free(names);
    return known;
}

/* The built-in file says which collectors there are. `all` goes first, wherever it stands. */
static bool merge_and_close(struct merge *merge)
{
    static const char *const top_keys[] = {"collectors", NULL};
    struct yaml_file *file = &merge->file;
    yaml_entries top = {0}, entries = {0};
    bool sound =
        yaml_get_mapping(file, yaml_file_root(file), "the file", top_keys, &top) &&
        yaml_get_mapping(file, yaml_find(&top, "collectors"), "collectors", NULL, &entries);
    for (size_t i = 0; sound && i < entries.count; i++) {
        const struct yaml_entry *entry = &entries.items[i];
        if (!file->is_on_disk) {
            struct collector_setting *setting = ARRAY_ADD(merge->settings->of);
            text_copy(text_of(entry->key), setting->name, sizeof setting->name);
        } else if (strcmp(entry->key, EVERY_COLLECTOR) == 0) {
            sound = apply_to_all(merge, entry);
        } else {
            sound = check_name(merge, entry);
        }
    }
    for (size_t i = 0; sound && i < entries.count; i++) {
        struct collector_setting *setting = collectors_find(merge->settings, entries.items[i].key);
        sound = !setting || apply(merge, &entries.items[i], setting);
    }
    free(top.items);
    free(entries.items);
    yaml_file_close(file);
    return sound;
}

static void load_built_in(struct merge *merge)
{
    struct error why;
    *merge->settings = (struct collector_settings){0};
    if (!yaml_file_parse(&merge->file, "built-in collectors.yaml",
                         text_of(built_in_collectors_yaml), &why) ||
        !merge_and_close(merge))
        abort();
}

bool collectors_load(struct collector_settings *out, enum collect_purpose purpose,
                     const char *chosen, struct error *why)
{
    struct merge merge = {.settings = out, .purpose = purpose};
    string_list paths = {0};
    load_built_in(&merge);
    bool sound = config_find_files("collectors.yaml", chosen, &paths, why);
    for (size_t i = 0; sound && i < paths.count; i++)
        sound = yaml_file_read(&merge.file, paths.items[i], why) && merge_and_close(&merge);
    string_list_free(&paths);
    if (!sound) {
        collectors_free(out);
        load_built_in(&merge);
    }
    return sound;
}

void collectors_free(struct collector_settings *settings)
{
    free(settings->of.items);
    *settings = (struct collector_settings){0};
}
