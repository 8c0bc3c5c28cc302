#include "config/thresholds.h"

#include <fnmatch.h>
#include <math.h>

#include "config/built_in.h"
#include "config/directories.h"
#include "config/yaml_file.h"

#define EVERY_RULE "all"
#define MOST_HEADROOM 100

typedef ARRAY(const char *) key_list;

static void add_keys(key_list *keys, json_t *object)
{
    const char *key;
    json_t *member;
    json_object_foreach (object, key, member)
        *ARRAY_ADD(*keys) = key;
}

static bool merge_value(struct yaml_file *file, const struct yaml_entry *entry, bool is_headroom,
                        json_t *into)
{
    double value;
    bool is_on;
    if (strcmp(entry->key, "enabled") == 0)
        return yaml_get_boolean(file, entry->value, entry->key, &is_on) &&
               json_object_set_new(into, entry->key, json_integer(is_on)) == 0;
    if (!yaml_get_number(file, entry->value, entry->key, &value))
        return false;
    if (is_headroom && (value < 1 || value > MOST_HEADROOM))
        return yaml_file_fail(file, entry->value,
                              "headroom must be a factor from 1 to %d, such as 1.2", MOST_HEADROOM);
    if (fnmatch("*_ratio", entry->key, 0) == 0 && (value < 0 || value > 1))
        return yaml_file_fail(file, entry->value, "%s must be from 0 to 1; write 80%% as 0.8",
                              entry->key);
    if (value < 0)
        return yaml_file_fail(file, entry->value, "%s must not be negative", entry->key);
    return json_object_set_new(into, entry->key, json_real(value)) == 0;
}

/* The built-in file says which keys there are. A rule also has those of `shared`. */
static bool get_known(struct yaml_file *file, const yaml_node_t *node, const char *what,
                      json_t *own, json_t *shared, yaml_entries *out)
{
    key_list keys = {0};
    add_keys(&keys, own);
    add_keys(&keys, own == shared ? NULL : shared);
    *ARRAY_ADD(keys) = NULL;
    bool sound = yaml_get_mapping(file, node, what, file->is_on_disk ? keys.items : NULL, out);
    free(keys.items);
    return sound;
}

static bool merge_values(struct yaml_file *file, const yaml_node_t *node, const char *what,
                         json_t *into, json_t *shared)
{
    yaml_entries values = {0};
    bool sound = true;
    if (shared && !yaml_is_null(node) && node->type == YAML_SCALAR_NODE)
        *ARRAY_ADD(values) = (struct yaml_entry){.key = "enabled", .value = node};
    else
        sound = get_known(file, node, what, into, shared, &values);
    EACH (value, values)
        sound = sound && merge_value(file, value, !shared && strcmp(what, "headroom") == 0, into);
    free(values.items);
    return sound;
}

static bool merge_and_close(void *thresholds, struct yaml_file *file)
{
    static const char *const top_keys[] = {"findings", "headroom", "tags", NULL};
    json_t *rules = json_object_at(thresholds, "findings");
    yaml_entries top = {0}, entries = {0};
    bool sound = yaml_get_top(file, top_keys, &top) &&
                 get_known(file, yaml_find(&top, "findings"), "findings", rules, NULL, &entries) &&
                 merge_values(file, yaml_find(&top, "headroom"), "headroom",
                              json_object_at(thresholds, "headroom"), NULL) &&
                 merge_values(file, yaml_find(&top, "tags"), "tags",
                              json_object_at(thresholds, "tags"), NULL);
    EACH (entry, entries)
        sound =
            sound && merge_values(file, entry->value, entry->key, json_object_at(rules, entry->key),
                                  json_object_at(rules, EVERY_RULE));
    free(top.items);
    free(entries.items);
    yaml_file_close(file);
    return sound;
}

static json_t *load_built_in(void)
{
    json_t *thresholds = json_pack("{s:{s:{s:i}}}", "findings", EVERY_RULE, "enabled", 1);
    struct yaml_file file;
    struct error why;
    if (!yaml_file_parse(&file, "built-in findings.yaml", text_of(built_in_findings_yaml), &why) ||
        !merge_and_close(thresholds, &file))
        abort();
    return thresholds;
}

bool thresholds_load(json_t **out, const char *chosen, struct error *why)
{
    *out = load_built_in();
    bool sound = config_merge_files("findings.yaml", chosen, merge_and_close, *out, why);
    if (!sound) {
        json_decref(*out);
        *out = load_built_in();
    }
    return sound;
}

double thresholds_get(const json_t *thresholds, const char *rule, const char *key)
{
    const json_t *rules = json_object_get(thresholds, "findings");
    double own = json_number_at(json_object_get(rules, rule), key);
    return isnan(own) ? json_number_at(json_object_get(rules, EVERY_RULE), key) : own;
}
