#include "config/thresholds.h"

#include <fnmatch.h>
#include <math.h>

#include "config/built_in.h"
#include "config/directories.h"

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

static void merge_value(struct yaml_value given, bool is_headroom, json_t *into)
{
    if (strcmp(given.name, "enabled") == 0) {
        json_object_set_new(into, given.name, json_integer(yaml_boolean(given, true)));
        return;
    }
    double value = yaml_number(given, 0);
    if (is_headroom && (value < 1 || value > MOST_HEADROOM))
        yaml_fail(given, "headroom must be a factor from 1 to %d, such as 1.2", MOST_HEADROOM);
    if (fnmatch("*_ratio", given.name, 0) == 0 && (value < 0 || value > 1))
        yaml_fail(given, "%s must be from 0 to 1; write 80%% as 0.8", given.name);
    if (value < 0)
        yaml_fail(given, "%s must not be negative", given.name);
    json_object_set_new(into, given.name, json_real(value));
}

/* The built-in file says which keys there are. A rule also has those of `shared`. */
static struct yaml_values known_members(struct yaml_value mapping, json_t *own, json_t *shared)
{
    key_list keys = {0};
    add_keys(&keys, own);
    add_keys(&keys, own == shared ? NULL : shared);
    *ARRAY_ADD(keys) = NULL;
    struct yaml_values members =
        yaml_mapping(mapping, mapping.file->is_on_disk ? keys.items : NULL);
    free(keys.items);
    return members;
}

static void merge_values(struct yaml_value given, json_t *parent, json_t *shared)
{
    json_t *into = json_object_at(parent, given.name);
    if (shared && !yaml_is_null(given) && yaml_is(given, YAML_SCALAR_NODE)) {
        given.name = "enabled";
        merge_value(given, false, into);
        return;
    }
    struct yaml_values values = known_members(given, into, shared);
    EACH (value, values)
        merge_value(*value, !shared && strcmp(given.name, "headroom") == 0, into);
}

static void merge_file(void *thresholds, struct yaml_file *file)
{
    json_t *rules = json_object_at(thresholds, "findings");
    struct yaml_values top = yaml_top(file, YAML_WORDS("findings", "headroom", "tags", "floors"));
    struct yaml_values given = known_members(yaml_field(&top, "findings"), rules, NULL);
    merge_values(yaml_field(&top, "headroom"), thresholds, NULL);
    merge_values(yaml_field(&top, "tags"), thresholds, NULL);
    merge_values(yaml_field(&top, "floors"), thresholds, NULL);
    EACH (rule, given)
        merge_values(*rule, rules, json_object_at(rules, EVERY_RULE));
}

static json_t *load_built_in(void)
{
    json_t *thresholds = json_pack("{s:{s:{s:i}}}", "findings", EVERY_RULE, "enabled", 1);
    config_merge_defaults(built_in_findings_yaml, merge_file, thresholds);
    return thresholds;
}

bool thresholds_load(json_t **out, const char *chosen, struct error *why)
{
    *out = load_built_in();
    bool sound = config_merge_files("findings.yaml", chosen, merge_file, *out, why);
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

double thresholds_floor(const json_t *thresholds, const char *key)
{
    return fmax(json_number_at(json_object_get(thresholds, "floors"), key), 0);
}
