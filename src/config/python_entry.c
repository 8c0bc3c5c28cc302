#include "config/python_entry.h"

#include <errno.h>
#include <math.h>

#define JUMPER_METRICS "jumper_extension.monitor.metrics."

static const char *const built_in_targets[] = {
    "process.psutil.PsutilProcessCollector", "cpu.psutil.PsutilCpuCollector",
    "memory.psutil.PsutilMemoryCollector",   "gpu.common.MultiGpuCollector",
    "io.psutil.PsutilIoCollector",           NULL};

/* What `inject` can name. python/jobvitals/collectors/host.py supplies them. */
#define INJECTABLE                                                                                 \
    "pid", "process", "uid", "slurm_job", "node_info", "num_cpus", "num_system_cpus",              \
        "cpu_handles", "memory_limits", "interval", "levels"

static json_t *scalar_to_json(struct yaml_value value)
{
    const char *text = yaml_string(value, "");
    char *end;
    if (value.node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return json_string(text);
    if (yaml_is_boolean(value))
        return json_boolean(yaml_boolean(value, false));
    errno = 0;
    long long integer = strtoll(text, &end, 0);
    if (!*end && !errno)
        return json_integer(integer);
    double real = strtod(text, &end);
    return !*end && isfinite(real) ? json_real(real) : json_string(text);
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static json_t *to_json(struct yaml_value value, int depth)
{
    if (yaml_is_null(value))
        return json_null();
    if (yaml_is(value, YAML_SCALAR_NODE))
        return scalar_to_json(value);
    if (depth > YAML_FILE_MAX_DEPTH)
        yaml_fail(value, "aliases nest over %d deep", YAML_FILE_MAX_DEPTH);
    bool is_list = yaml_is(value, YAML_SEQUENCE_NODE);
    struct yaml_values members = is_list ? yaml_list(value, "an item") : yaml_mapping(value, NULL);
    json_t *out = is_list ? json_array() : json_object();
    EACH (member, members) {
        if (is_list)
            json_array_append_new(out, to_json(*member, depth + 1));
        else
            json_object_set_new(out, member->name, to_json(*member, depth + 1));
    }
    return out;
}

bool python_entry_is(struct yaml_value entry)
{
    struct yaml_values fields = yaml_members(entry, NULL);
    return yaml_has(&fields, "_target_");
}

static const char *read_target(struct yaml_value entry)
{
    struct yaml_values fields = yaml_mapping(entry, NULL);
    const char *target = yaml_string(yaml_field(&fields, "_target_"), "");
    if (!strchr(target, '.'))
        yaml_fail(yaml_field(&fields, "_target_"),
                  "_target_ must be a module and a class, as in my_module.%.64s", target);
    return target;
}

json_t *python_entry_read(struct yaml_value entry)
{
    struct text target = text_of(read_target(entry));
    struct yaml_values fields = yaml_mapping(entry, NULL);
    struct yaml_value handler = yaml_field(&fields, "handler");
    if (!python_entry_is(handler))
        yaml_fail(handler,
                  "%s needs a handler with a _target_, such as "
                  "{_target_: jobvitals.collectors.ScalarHandler, column: NAME}",
                  entry.name);
    read_target(handler);
    struct yaml_values injected = yaml_list(yaml_field(&fields, "inject"), "name to inject");
    EACH (name, injected)
        yaml_choice(*name, YAML_WORDS(INJECTABLE), 0);
    if (!yaml_boolean(yaml_field(&fields, "enabled"), true) || entry.file->has_failed ||
        (text_skip_prefix(&target, JUMPER_METRICS) && text_is_among(target, built_in_targets)))
        return NULL;
    json_t *settings = to_json(entry, 0);
    json_object_del(settings, "enabled");
    json_object_set_new(settings, "_file_", json_string(entry.file->name));
    return settings;
}
