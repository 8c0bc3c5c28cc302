#include "config/collectors.h"

#include <math.h>

#include "base/array.h"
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
    size_t custom_count;
};

struct collector_setting *collectors_find(const struct collector_settings *settings,
                                          const char *name)
{
    return ARRAY_FIND(setting, settings->of, strcmp(setting->name, name) == 0);
}

bool collectors_run_commands(const struct collector_settings *settings)
{
    return ARRAY_FIND(one, settings->of, one->enabled && one->custom && !one->custom->file);
}

static bool read_switch(const struct merge *merge, struct yaml_value value, bool fallback)
{
    if (strcasecmp(yaml_text(value), "node") == 0)
        return merge->purpose == COLLECT_FOR_NODE;
    if (value.node && !yaml_is_boolean(value))
        yaml_fail(value, "%s must be true, false or node", value.name);
    return yaml_boolean(value, fallback);
}

static int64_t read_interval_ns(struct yaml_value value, int64_t fallback_ns)
{
    double seconds = yaml_number(value, 0);
    if (seconds != 0 && (seconds < SHORTEST_INTERVAL_SECONDS || seconds > LONGEST_INTERVAL_SECONDS))
        yaml_fail(value, "interval must be %g to %d seconds, or 0 for every sample",
                  SHORTEST_INTERVAL_SECONDS, LONGEST_INTERVAL_SECONDS);
    return value.node && !value.file->has_failed ? llround(seconds * (double)NS_PER_SECOND)
                                                 : fallback_ns;
}

/* An entry with more than the keys of a built-in collector defines one. */
static bool defines_collector(const struct yaml_values *fields)
{
    return ARRAY_FIND(field, *fields, !text_is_among(text_of(field->name), built_in_keys));
}

static void apply(const struct merge *merge, struct yaml_value entry,
                  struct collector_setting *setting)
{
    static const char *const custom_keys[] = {"enabled", "interval", CUSTOM_SOURCE_KEYS, NULL};
    if (!yaml_is(entry, YAML_MAPPING_NODE)) {
        setting->enabled = read_switch(merge, entry, false);
        return;
    }
    bool is_custom = setting->custom && strcmp(entry.name, EVERY_COLLECTOR) != 0;
    struct yaml_values fields = yaml_mapping(entry, is_custom ? custom_keys : built_in_keys);
    setting->interval_ns = read_interval_ns(yaml_field(&fields, "interval"), setting->interval_ns);
    setting->enabled = read_switch(merge, yaml_field(&fields, "enabled"), setting->enabled);
    setting->detail = read_switch(merge, yaml_field(&fields, "detail"), setting->detail);
    if (defines_collector(&fields)) {
        custom_source_free(setting->custom);
        setting->custom = custom_source_read(&fields);
    }
}

static void apply_to_all(const struct merge *merge, struct yaml_value entry)
{
    EACH (setting, merge->settings->of) {
        struct collector_setting changed = *setting;
        apply(merge, entry, &changed);
        if (strcmp(setting->name, NOT_AMONG_ALL) != 0 || !changed.enabled)
            *setting = changed;
    }
}

static void fail_for_unknown(const struct merge *merge, struct yaml_value entry)
{
    if (strcmp(entry.name, "gpu") == 0 || strcmp(entry.name, "io") == 0)
        yaml_fail(entry, "unknown collector \"%s\"; use %s", entry.name,
                  *entry.name == 'g' ? "nvidia and amd" : "disk");
    const char **names = alloc_zeroed(merge->settings->of.count + 2, sizeof *names);
    names[0] = EVERY_COLLECTOR;
    for (size_t i = 0; i < merge->settings->of.count; i++)
        names[i + 1] = merge->settings->of.items[i].name;
    yaml_check_key(entry, "collector", names);
    free(names);
}

static struct collector_setting *add_setting(struct merge *merge, const char *name)
{
    struct collector_setting *setting = ARRAY_ADD(merge->settings->of);
    text_copy(text_of(name), setting->name, sizeof setting->name);
    return setting;
}

/* Adds a collector that the entry defines, for apply() to fill in. */
static void add_if_new(struct merge *merge, struct yaml_value entry)
{
    struct yaml_values fields = yaml_members(entry, NULL);
    const struct collector_setting *known = collectors_find(merge->settings, entry.name);
    if ((yaml_has(&fields, "file") || yaml_has(&fields, "command")) &&
        ((known && !known->custom) || strcmp(entry.name, JOB_COLLECTOR) == 0))
        yaml_fail(entry, "%s is a built-in collector; give yours another name", entry.name);
    if (known)
        return;
    if (!defines_collector(&fields))
        fail_for_unknown(merge, entry);
    if (!*entry.name || strlen(entry.name) > CUSTOM_MAX_NAME_BYTES)
        yaml_fail(entry, "a collector's name must have 1 to %d bytes", CUSTOM_MAX_NAME_BYTES);
    if (++merge->custom_count > COLLECTORS_MAX_CUSTOM)
        yaml_fail(entry, "over %d collectors of your own", COLLECTORS_MAX_CUSTOM);
    struct collector_setting *setting = add_setting(merge, entry.name);
    setting->enabled = true;
    setting->custom = alloc_zeroed(1, sizeof *setting->custom);
}

static json_t *python_entries(const struct merge *merge)
{
    const struct collector_setting *setting = collectors_find(merge->settings, COLLECTORS_PYTHON);
    return setting ? setting->custom->python : NULL;
}

static void add_python(struct merge *merge, struct yaml_value entry)
{
    json_t *parsed = python_entry_read(entry);
    json_object_del(python_entries(merge), entry.name);
    if (!parsed)
        return;
    if (!python_entries(merge))
        add_setting(merge, COLLECTORS_PYTHON)->custom = custom_source_for_python();
    json_t *all = python_entries(merge);
    json_object_set_new(all, entry.name, parsed);
    collectors_find(merge->settings, COLLECTORS_PYTHON)->enabled = true;
    if (json_object_size(all) > COLLECTORS_MAX_CUSTOM ||
        json_dumpb(all, NULL, 0, JSON_COMPACT) > PYTHON_ENTRIES_MAX_BYTES)
        yaml_fail(entry, "over %d collectors in Python, or %d bytes of their settings",
                  COLLECTORS_MAX_CUSTOM, PYTHON_ENTRIES_MAX_BYTES);
}

/* Deals with the entries that define or switch a collector in Python, and leaves the rest. */
static void take_python(struct merge *merge, struct yaml_values *entries)
{
    size_t kept = 0;
    EACH (entry, *entries) {
        if (strcmp(entry->name, COLLECTORS_PYTHON) == 0)
            yaml_fail(*entry, "the name %s is taken", entry->name);
        else if (python_entry_is(*entry))
            add_python(merge, *entry);
        else if (!json_object_get(python_entries(merge), entry->name))
            entries->items[kept++] = *entry;
        else if (!read_switch(merge, *entry, false))
            json_object_del(python_entries(merge), entry->name);
    }
    entries->count = kept;
    if (python_entries(merge) && !json_object_size(python_entries(merge)))
        collectors_find(merge->settings, COLLECTORS_PYTHON)->enabled = false;
}

/* The built-in file says which collectors there are. `all` goes first, wherever it stands. */
static void merge_file(void *target, struct yaml_file *file)
{
    struct merge *merge = target;
    struct yaml_values top = yaml_top(file, YAML_WORDS("collectors"));
    struct yaml_values entries = yaml_mapping(yaml_field(&top, "collectors"), NULL);
    if (yaml_has(&entries, EVERY_COLLECTOR))
        apply_to_all(merge, yaml_field(&entries, EVERY_COLLECTOR));
    take_python(merge, &entries);
    EACH (entry, entries) {
        if (file->has_failed || strcmp(entry->name, EVERY_COLLECTOR) == 0)
            continue;
        if (file->is_on_disk)
            add_if_new(merge, *entry);
        else
            add_setting(merge, entry->name);
        if (!file->has_failed)
            apply(merge, *entry, collectors_find(merge->settings, entry->name));
    }
}

static void load_built_in(struct merge *merge)
{
    *merge->settings = (struct collector_settings){0};
    config_merge_defaults(built_in_collectors_yaml, merge_file, merge);
}

bool collectors_load(struct collector_settings *out, enum collect_purpose purpose,
                     const char *chosen, struct error *why)
{
    struct merge merge = {.settings = out, .purpose = purpose};
    load_built_in(&merge);
    bool sound = config_merge_files("collectors.yaml", chosen, merge_file, &merge, why);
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
