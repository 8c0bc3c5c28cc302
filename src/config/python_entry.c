#include "config/python_entry.h"

#include <errno.h>
#include <math.h>

#define JUMPER_METRICS "jumper_extension.monitor.metrics."

static const char *const built_in_targets[] = {JUMPER_METRICS
                                               "process.psutil.PsutilProcessCollector",
                                               JUMPER_METRICS "cpu.psutil.PsutilCpuCollector",
                                               JUMPER_METRICS "memory.psutil.PsutilMemoryCollector",
                                               JUMPER_METRICS "gpu.common.MultiGpuCollector",
                                               JUMPER_METRICS "io.psutil.PsutilIoCollector",
                                               NULL};

/* What `inject` can name. python/jobvitals/collectors/host.py supplies them. */
static const char *const injectable[] = {"pid",
                                         "process",
                                         "uid",
                                         "slurm_job",
                                         "node_info",
                                         "num_cpus",
                                         "num_system_cpus",
                                         "cpu_handles",
                                         "memory_limits",
                                         "interval",
                                         "levels",
                                         NULL};

static json_t *scalar_to_json(struct yaml_file *file, const yaml_node_t *node)
{
    const char *text = (const char *)node->data.scalar.value;
    bool is_true;
    char *end;
    if (node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return json_string(text);
    if (yaml_get_boolean(file, node, "", &is_true))
        return json_boolean(is_true);
    errno = 0;
    long long integer = strtoll(text, &end, 0);
    if (!*end && !errno)
        return json_integer(integer);
    double real = strtod(text, &end);
    return !*end && isfinite(real) ? json_real(real) : json_string(text);
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static json_t *to_json(struct yaml_file *file, const yaml_node_t *node, int depth)
{
    if (yaml_is_null(node))
        return json_null();
    if (node->type == YAML_SCALAR_NODE)
        return scalar_to_json(file, node);
    bool is_list = node->type == YAML_SEQUENCE_NODE;
    yaml_entries entries = {0};
    json_t *out = is_list ? json_array() : json_object();
    bool sound = depth > YAML_FILE_MAX_DEPTH
                     ? yaml_file_fail(file, node, "aliases nest over %d deep", YAML_FILE_MAX_DEPTH)
                 : is_list ? yaml_get_list(file, node, "a list", &entries)
                           : yaml_get_mapping(file, node, "a mapping", NULL, &entries);
    for (size_t i = 0; sound && i < entries.count; i++) {
        json_t *value = to_json(file, entries.items[i].value, depth + 1);
        sound = (is_list ? json_array_append_new(out, value)
                         : json_object_set_new(out, entries.items[i].key, value)) == 0;
    }
    free(entries.items);
    if (!sound)
        json_decref(out);
    return sound ? out : NULL;
}

bool python_entry_is(struct yaml_file *file, const struct yaml_entry *entry)
{
    yaml_entries fields = {0};
    bool is = entry->value->type == YAML_MAPPING_NODE &&
              yaml_get_mapping(file, entry->value, entry->key, NULL, &fields) &&
              yaml_find(&fields, "_target_");
    free(fields.items);
    return is;
}

static bool get_target(struct yaml_file *file, const yaml_node_t *node, const char **out)
{
    return yaml_get_string(file, node, "_target_", out) &&
           (strchr(*out, '.') ||
            yaml_file_fail(file, node,
                           "_target_ must be a module and a class, as in my_module.%.64s", *out));
}

static bool check_handler(struct yaml_file *file, const struct yaml_entry *entry,
                          const yaml_node_t *handler)
{
    if (!handler || !python_entry_is(file, &(struct yaml_entry){"handler", handler, handler}))
        return yaml_file_fail(file, handler ? handler : entry->key_node,
                              "%s needs a handler with a _target_, such as "
                              "{_target_: jobvitals.collectors.ScalarHandler, column: NAME}",
                              entry->key);
    yaml_entries fields = {0};
    const char *target;
    bool sound = yaml_get_mapping(file, handler, "handler", NULL, &fields) &&
                 get_target(file, yaml_find(&fields, "_target_"), &target);
    free(fields.items);
    return sound;
}

static bool check_inject(struct yaml_file *file, const yaml_node_t *node)
{
    yaml_entries names = {0};
    int position;
    bool sound = yaml_get_list(file, node, "inject", &names);
    EACH (name, names)
        sound =
            sound && yaml_get_choice(file, name->value, "name to inject", injectable, &position);
    free(names.items);
    return sound;
}

bool python_entry_parse(struct yaml_file *file, const struct yaml_entry *entry, json_t **out)
{
    yaml_entries fields = {0};
    const char *target;
    bool is_on = true;
    bool sound = yaml_get_mapping(file, entry->value, entry->key, NULL, &fields) &&
                 get_target(file, yaml_find(&fields, "_target_"), &target) &&
                 check_handler(file, entry, yaml_find(&fields, "handler")) &&
                 check_inject(file, yaml_find(&fields, "inject")) &&
                 (!yaml_find(&fields, "enabled") ||
                  yaml_get_boolean(file, yaml_find(&fields, "enabled"), "enabled", &is_on));
    free(fields.items);
    *out = NULL;
    if (!sound || !is_on || text_is_among(text_of(target), built_in_targets))
        return sound;
    *out = to_json(file, entry->value, 0);
    json_object_del(*out, "enabled");
    json_object_set_new(*out, "_file_", json_string(file->name));
    return *out;
}
