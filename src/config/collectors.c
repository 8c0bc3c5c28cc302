#include "config/collectors.h"

#include <math.h>

#include "base/clock.h"
#include "config/built_in.h"
#include "config/custom_source.h"
#include "config/directories.h"
#include "config/python_entry.h"

#define SHORTEST_INTERVAL_SECONDS 0.1
#define LONGEST_INTERVAL_SECONDS 86400
#define EVERY_COLLECTOR "all"
#define JOB_COLLECTOR "job" /* always on */
/* They slow the job, so they are only ever turned on by name. */
#define NOT_AMONG_ALL "job_counters"

static const char *const built_in_keys[] = {"enabled", "detail", "interval", NULL};

struct merge {
    struct collector_settings *settings;
    enum collect_purpose purpose;
    struct yaml_file *file;
    size_t custom_count;
};

struct collector_setting *collectors_find(const struct collector_settings *settings,
                                          const char *name)
{
    for (size_t i = 0; i < settings->of.count; i++)
        if (strcmp(settings->of.items[i].name, name) == 0)
            return &settings->of.items[i];
    return NULL;
}

bool collectors_run_commands(const struct collector_settings *settings)
{
    EACH (setting, settings->of)
        if (setting->enabled && setting->custom && !setting->custom->file)
            return true;
    return false;
}

static bool get_switch(struct merge *merge, const yaml_node_t *node, const char *what, bool *out)
{
    bool is_word = !yaml_is_null(node) && node->type == YAML_SCALAR_NODE;
    *out = merge->purpose == COLLECT_FOR_NODE;
    return (is_word && strcasecmp((const char *)node->data.scalar.value, "node") == 0) ||
           yaml_get_boolean(merge->file, node, what, out) ||
           yaml_file_fail(merge->file, node, "%s must be true, false or node", what);
}

static bool get_interval(struct merge *merge, const yaml_node_t *node, int64_t *out)
{
    double seconds;
    if (!yaml_get_number(merge->file, node, "interval", &seconds))
        return false;
    if (seconds != 0 && (seconds < SHORTEST_INTERVAL_SECONDS || seconds > LONGEST_INTERVAL_SECONDS))
        return yaml_file_fail(merge->file, node,
                              "interval must be %g to %d seconds, or 0 for every sample",
                              SHORTEST_INTERVAL_SECONDS, LONGEST_INTERVAL_SECONDS);
    *out = llround(seconds * (double)NS_PER_SECOND);
    return true;
}

static bool apply(struct merge *merge, const struct yaml_entry *entry,
                  struct collector_setting *setting)
{
    static const char *const custom_keys[] = {"enabled", "interval", CUSTOM_SOURCE_KEYS, NULL};
    if (entry->value->type != YAML_MAPPING_NODE)
        return get_switch(merge, entry->value, entry->key, &setting->enabled);
    bool is_custom = setting->custom && strcmp(entry->key, EVERY_COLLECTOR) != 0;
    yaml_entries fields = {0};
    bool sound = yaml_get_mapping(merge->file, entry->value, entry->key,
                                  is_custom ? custom_keys : built_in_keys, &fields);
    bool defines = false;
    for (size_t i = 0; sound && i < fields.count; i++) {
        const struct yaml_entry *field = &fields.items[i];
        if (strcmp(field->key, "interval") == 0)
            sound = get_interval(merge, field->value, &setting->interval_ns);
        else if (strcmp(field->key, "enabled") == 0)
            sound = get_switch(merge, field->value, field->key, &setting->enabled);
        else if (strcmp(field->key, "detail") == 0)
            sound = get_switch(merge, field->value, field->key, &setting->detail);
        else
            defines = true;
    }
    if (sound && defines) {
        custom_source_free(setting->custom);
        sound = (setting->custom = custom_source_parse(merge->file, entry, &fields));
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
    if (!collectors_find(merge->settings, entry->key) &&
        (strcmp(entry->key, "gpu") == 0 || strcmp(entry->key, "io") == 0))
        return yaml_file_fail(merge->file, entry->key_node, "unknown collector \"%s\"; use %s",
                              entry->key, *entry->key == 'g' ? "nvidia and amd" : "disk");
    const char **names = alloc_zeroed(merge->settings->of.count + 2, sizeof *names);
    names[0] = EVERY_COLLECTOR;
    for (size_t i = 0; i < merge->settings->of.count; i++)
        names[i + 1] = merge->settings->of.items[i].name;
    int position;
    bool known = yaml_get_choice(merge->file, entry->key_node, "collector", names, &position);
    free(names);
    return known;
}

static struct collector_setting *add_setting(struct merge *merge, const char *name)
{
    struct collector_setting *setting = ARRAY_ADD(merge->settings->of);
    text_copy(text_of(name), setting->name, sizeof setting->name);
    return setting;
}

/* An entry with more than the keys of a built-in collector defines one, which apply() fills in. */
static bool admit(struct merge *merge, const struct yaml_entry *entry)
{
    struct yaml_file *file = merge->file;
    yaml_entries fields = {0};
    bool sound = entry->value->type != YAML_MAPPING_NODE ||
                 yaml_get_mapping(file, entry->value, entry->key, NULL, &fields);
    bool has_origin = yaml_find(&fields, "file") || yaml_find(&fields, "command"), defines = false;
    EACH (field, fields)
        defines |= field->key && !text_is_among(text_of(field->key), built_in_keys);
    free(fields.items);
    const struct collector_setting *known = collectors_find(merge->settings, entry->key);
    if (sound && has_origin &&
        ((known && !known->custom) || strcmp(entry->key, JOB_COLLECTOR) == 0))
        return yaml_file_fail(file, entry->key_node,
                              "%s is a built-in collector; give yours another name", entry->key);
    if (!sound || known || !defines)
        return sound && check_name(merge, entry);
    if (!*entry->key || strlen(entry->key) > CUSTOM_MAX_NAME_BYTES)
        return yaml_file_fail(file, entry->key_node, "a collector's name must have 1 to %d bytes",
                              CUSTOM_MAX_NAME_BYTES);
    if (++merge->custom_count > COLLECTORS_MAX_CUSTOM)
        return yaml_file_fail(file, entry->key_node, "over %d collectors of your own",
                              COLLECTORS_MAX_CUSTOM);
    struct collector_setting *setting = add_setting(merge, entry->key);
    setting->enabled = true;
    setting->custom = alloc_zeroed(1, sizeof *setting->custom);
    return true;
}

static json_t *python_entries(const struct merge *merge)
{
    const struct collector_setting *setting = collectors_find(merge->settings, COLLECTORS_PYTHON);
    return setting ? setting->custom->python : NULL;
}

static bool add_python(struct merge *merge, const struct yaml_entry *entry)
{
    json_t *parsed;
    if (!python_entry_parse(merge->file, entry, &parsed))
        return false;
    json_object_del(python_entries(merge), entry->key);
    if (!parsed)
        return true;
    if (!python_entries(merge))
        add_setting(merge, COLLECTORS_PYTHON)->custom = custom_source_for_python();
    json_t *all = python_entries(merge);
    json_object_set_new(all, entry->key, parsed);
    collectors_find(merge->settings, COLLECTORS_PYTHON)->enabled = true;
    return (json_object_size(all) <= COLLECTORS_MAX_CUSTOM &&
            json_dumpb(all, NULL, 0, JSON_COMPACT) <= PYTHON_ENTRIES_MAX_BYTES) ||
           yaml_file_fail(merge->file, entry->key_node,
                          "over %d collectors in Python, or %d bytes of their settings",
                          COLLECTORS_MAX_CUSTOM, PYTHON_ENTRIES_MAX_BYTES);
}

/* Deals with the entries that define or switch a collector in Python, and leaves the rest. */
static bool take_python(struct merge *merge, yaml_entries *entries)
{
    size_t kept = 0;
    EACH (entry, *entries) {
        bool is_on;
        if (strcmp(entry->key, COLLECTORS_PYTHON) == 0)
            return yaml_file_fail(merge->file, entry->key_node, "the name %s is taken", entry->key);
        if (python_entry_is(merge->file, entry)) {
            if (!add_python(merge, entry))
                return false;
        } else if (json_object_get(python_entries(merge), entry->key)) {
            if (!get_switch(merge, entry->value, entry->key, &is_on))
                return false;
            if (!is_on)
                json_object_del(python_entries(merge), entry->key);
        } else {
            entries->items[kept++] = *entry;
        }
    }
    entries->count = kept;
    if (python_entries(merge) && !json_object_size(python_entries(merge)))
        collectors_find(merge->settings, COLLECTORS_PYTHON)->enabled = false;
    return true;
}

/* The built-in file says which collectors there are. `all` goes first, wherever it stands. */
static bool merge_and_close(void *target, struct yaml_file *file)
{
    static const char *const top_keys[] = {"collectors", NULL};
    struct merge *merge = target;
    merge->file = file;
    yaml_entries top = {0}, entries = {0};
    bool sound =
        yaml_get_top(file, top_keys, &top) &&
        yaml_get_mapping(file, yaml_find(&top, "collectors"), "collectors", NULL, &entries);
    EACH (entry, entries)
        if (sound && strcmp(entry->key, EVERY_COLLECTOR) == 0)
            sound = apply_to_all(merge, entry);
    sound = sound && take_python(merge, &entries);
    EACH (entry, entries)
        if (sound && strcmp(entry->key, EVERY_COLLECTOR) != 0)
            sound = file->is_on_disk ? admit(merge, entry) : add_setting(merge, entry->key) != NULL;
    for (size_t i = 0; sound && i < entries.count; i++) {
        struct collector_setting *setting = collectors_find(merge->settings, entries.items[i].key);
        sound = !setting || apply(merge, &entries.items[i], setting);
    }
    free(top.items);
    free(entries.items);
    yaml_file_close(file);
    merge->file = NULL;
    return sound;
}

static void load_built_in(struct merge *merge)
{
    struct yaml_file file;
    struct error why;
    *merge->settings = (struct collector_settings){0};
    if (!yaml_file_parse(&file, "built-in collectors.yaml", text_of(built_in_collectors_yaml),
                         &why) ||
        !merge_and_close(merge, &file))
        abort();
}

bool collectors_load(struct collector_settings *out, enum collect_purpose purpose,
                     const char *chosen, struct error *why)
{
    struct merge merge = {.settings = out, .purpose = purpose};
    load_built_in(&merge);
    bool sound = config_merge_files("collectors.yaml", chosen, merge_and_close, &merge, why);
    if (!sound) {
        collectors_free(out);
        load_built_in(&merge);
    }
    return sound;
}

void collectors_free(struct collector_settings *settings)
{
    EACH (setting, settings->of)
        custom_source_free(setting->custom);
    free(settings->of.items);
    *settings = (struct collector_settings){0};
}
