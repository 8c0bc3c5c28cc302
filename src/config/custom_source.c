#include "config/custom_source.h"

#include <libgen.h>

#include "base/file.h"

#define ONE_SHOT_TIMEOUT_SECONDS 5
#define LONG_RUNNING_TIMEOUT_SECONDS 60
#define LONGEST_TIMEOUT_SECONDS 86400
/* With -m or -c, Python would import from the working directory, which nobody has asked for. */
#define PYTHON_HOST                                                                                \
    "import os, sys\n"                                                                             \
    "paths = os.getenv('JOBVITALS_PYTHON_PATH', '').split(':') + sys.path\n"                       \
    "sys.path = [path for path in paths if path]\n"                                                \
    "from jobvitals.collectors.host import main\n"                                                 \
    "main()"

static const char *const handler_names[] = {[HANDLER_SCALAR] = "scalar",
                                            [HANDLER_PER_DEVICE] = "per_device",
                                            [HANDLER_CUMULATIVE_RATE] = "cumulative_rate",
                                            NULL};
static const char *const jumper_names[] = {[HANDLER_SCALAR] = "ScalarHandler",
                                           [HANDLER_PER_DEVICE] = "PerDeviceAggregateHandler",
                                           [HANDLER_CUMULATIVE_RATE] = "CumulativeRateHandler",
                                           NULL};

static bool get_name(struct yaml_file *file, const yaml_node_t *node, const char *what, char **out)
{
    const char *text;
    if (!node)
        return true;
    if (!yaml_get_string(file, node, what, &text))
        return false;
    if (!*text || strlen(text) > CUSTOM_MAX_NAME_BYTES)
        return yaml_file_fail(file, node, "%s must have 1 to %d bytes", what,
                              CUSTOM_MAX_NAME_BYTES);
    free(*out);
    *out = text_make_printable(alloc_string(text));
    return true;
}

static bool get_columns(struct yaml_file *file, const yaml_entries *fields,
                        struct custom_rule *rule)
{
    const yaml_node_t *one = yaml_find(fields, "column"), *several = yaml_find(fields, "columns");
    yaml_entries names = {0};
    if (one)
        *ARRAY_ADD(names) = (struct yaml_entry){.value = one};
    bool sound = yaml_get_list(file, several, "columns", &names);
    if (sound && names.count > CUSTOM_MAX_COLUMNS)
        sound = yaml_file_fail(file, several, "over %d columns", CUSTOM_MAX_COLUMNS);
    for (size_t i = 0; sound && i < names.count; i++) {
        char **name = ARRAY_ADD(rule->columns);
        sound = get_name(file, names.items[i].value, "a column", name);
        for (char **earlier = rule->columns.items; sound && earlier < name; earlier++)
            if (*name && strcmp(*earlier, *name) == 0)
                sound = yaml_file_fail(file, names.items[i].value, "the column %s is given twice",
                                       *name);
    }
    free(names.items);
    return sound && get_name(file, yaml_find(fields, "prefix"), "prefix", &rule->prefix);
}

/* As JUmPER writes it: a class under _target_, and its arguments. */
static bool get_jumper_handler(struct yaml_file *file, const yaml_node_t *node,
                               struct custom_rule *rule)
{
    static const char *const keys[] = {"_target_", "column", "columns", "prefix", NULL};
    yaml_entries fields = {0};
    const char *target = "";
    bool sound = yaml_get_mapping(file, node, "handler", NULL, &fields) &&
                 (!yaml_find(&fields, "_target_") ||
                  yaml_get_string(file, yaml_find(&fields, "_target_"), "_target_", &target));
    const char *class = strrchr(target, '.') ? strrchr(target, '.') + 1 : target;
    for (rule->handler = 0;
         jumper_names[rule->handler] && strcmp(class, jumper_names[rule->handler]) != 0;)
        rule->handler++;
    fields.count = 0;
    if (sound && jumper_names[rule->handler])
        sound = yaml_get_mapping(file, node, "handler", keys, &fields) &&
                get_columns(file, &fields, rule);
    else if (sound)
        sound = yaml_file_fail(file, node,
                               "handler must be scalar, per_device or cumulative_rate, or have "
                               "the _target_ %s, %s or %s",
                               jumper_names[0], jumper_names[1], jumper_names[2]);
    free(fields.items);
    return sound;
}

static bool get_handler(struct yaml_file *file, const yaml_node_t *node, struct custom_rule *rule)
{
    int position = HANDLER_AUTOMATIC;
    if (node && node->type == YAML_MAPPING_NODE)
        return get_jumper_handler(file, node, rule);
    bool sound = !node || yaml_get_choice(file, node, "handler", handler_names, &position);
    rule->handler = (enum custom_handler)position;
    return sound;
}

static bool parse_rule(struct yaml_file *file, const yaml_node_t *node, const yaml_entries *fields,
                       struct custom_rule *rule)
{
    const yaml_node_t *scale = yaml_find(fields, "scale");
    rule->scale = 1;
    if (!get_handler(file, yaml_find(fields, "handler"), rule) ||
        !get_columns(file, fields, rule) ||
        !get_name(file, yaml_find(fields, "unit"), "unit", &rule->unit) ||
        (scale && !yaml_get_number(file, scale, "scale", &rule->scale)))
        return false;
    if (rule->prefix && (rule->columns.count || rule->handler == HANDLER_SCALAR))
        return yaml_file_fail(
            file, node,
            "prefix names a column for each device, so it goes with neither column nor scalar");
    if (rule->handler == HANDLER_PER_DEVICE && rule->columns.count)
        return yaml_file_fail(file, node,
                              "per_device makes several columns; name them with prefix");
    return true;
}

static bool parse_rules(struct yaml_file *file, const struct yaml_entry *entry,
                        const yaml_entries *fields, struct custom_source *source)
{
    static const char *const keys[] = {CUSTOM_RULE_KEYS, NULL};
    const yaml_node_t *chosen = yaml_find(fields, "metrics");
    if (!chosen)
        return parse_rule(file, entry->key_node, fields, ARRAY_ADD(source->rules));
    for (const char *const *key = keys; *key; key++)
        if (yaml_find(fields, *key))
            return yaml_file_fail(file, yaml_find(fields, *key),
                                  "with metrics, %s goes under each metric", *key);
    yaml_entries metrics = {0};
    bool is_list = chosen->type == YAML_SEQUENCE_NODE;
    bool sound = is_list ? yaml_get_list(file, chosen, "metrics", &metrics)
                         : yaml_get_mapping(file, chosen, "metrics", NULL, &metrics);
    if (sound && (!metrics.count || metrics.count > CUSTOM_MAX_COLUMNS))
        sound =
            yaml_file_fail(file, chosen, "metrics must name 1 to %d metrics", CUSTOM_MAX_COLUMNS);
    for (size_t i = 0; sound && i < metrics.count; i++) {
        const yaml_node_t *name = is_list ? metrics.items[i].value : metrics.items[i].key_node;
        struct custom_rule *rule = ARRAY_ADD(source->rules);
        yaml_entries own = {0};
        const char *metric = "";
        sound =
            yaml_get_string(file, name, "a metric", &metric) &&
            yaml_get_mapping(file, is_list ? NULL : metrics.items[i].value, metric, keys, &own) &&
            parse_rule(file, name, &own, rule);
        rule->metric = alloc_string(sound ? metric : "");
        free(own.items);
    }
    free(metrics.items);
    return sound;
}

static bool parse_command(struct yaml_file *file, const yaml_node_t *node,
                          struct custom_source *source)
{
    yaml_entries words = {0};
    if (node->type != YAML_SEQUENCE_NODE) {
        *ARRAY_ADD(source->command) = alloc_string("/bin/sh");
        *ARRAY_ADD(source->command) = alloc_string("-c");
        *ARRAY_ADD(words) = (struct yaml_entry){.value = node};
    }
    bool sound = words.count || (yaml_get_list(file, node, "command", &words) &&
                                 (words.count || yaml_file_fail(file, node, "command is empty")));
    for (size_t i = 0; sound && i < words.count; i++) {
        const char *word;
        if ((sound = yaml_get_string(file, words.items[i].value, "command", &word)))
            *ARRAY_ADD(source->command) = alloc_string(word);
    }
    *ARRAY_ADD(source->command) = NULL;
    free(words.items);
    return sound;
}

static bool parse_origin(struct yaml_file *file, const struct yaml_entry *entry,
                         const yaml_entries *fields, struct custom_source *source)
{
    const yaml_node_t *path = yaml_find(fields, "file"), *command = yaml_find(fields, "command"),
                      *lasting = yaml_find(fields, "long_running"),
                      *timeout = yaml_find(fields, "timeout");
    if (!path == !command)
        return yaml_file_fail(file, entry->key_node, "%s needs either a file or a command",
                              entry->key);
    if (path && (lasting || timeout))
        return yaml_file_fail(file, lasting ? lasting : timeout, "%s is only for a command",
                              lasting ? "long_running" : "timeout");
    if (path) {
        const char *pattern;
        return yaml_get_string(file, path, "file", &pattern) &&
               (source->file = alloc_string(pattern));
    }
    if (!parse_command(file, command, source) ||
        (lasting && !yaml_get_boolean(file, lasting, "long_running", &source->is_long_running)))
        return false;
    source->timeout_s =
        source->is_long_running ? LONG_RUNNING_TIMEOUT_SECONDS : ONE_SHOT_TIMEOUT_SECONDS;
    return !timeout ||
           (yaml_get_number(file, timeout, "timeout", &source->timeout_s) &&
            ((source->timeout_s >= 0.1 && source->timeout_s <= LONGEST_TIMEOUT_SECONDS) ||
             yaml_file_fail(file, timeout, "timeout must be 0.1 to %d seconds",
                            LONGEST_TIMEOUT_SECONDS)));
}

struct custom_source *custom_source_parse(struct yaml_file *file, const struct yaml_entry *entry,
                                          const yaml_entries *fields)
{
    struct custom_source *source = alloc_zeroed(1, sizeof *source);
    if (parse_origin(file, entry, fields, source) && parse_rules(file, entry, fields, source))
        return source;
    custom_source_free(source);
    return NULL;
}

/* pip puts our executable beside the Python that has the package. */
static char *find_python(void)
{
    const char *chosen = getenv("JOBVITALS_PYTHON");
    if (chosen && *chosen)
        return alloc_string(chosen);
    char *own = realpath("/proc/self/exe", NULL);
    const char *folder = own ? dirname(own) : "";
    char *python = file_exists("%s/python3", folder) ? alloc_format("%s/python3", folder)
                                                     : alloc_string("python3");
    free(own);
    return python;
}

struct custom_source *custom_source_for_python(void)
{
    struct custom_source *source = alloc_zeroed(1, sizeof *source);
    *source = (struct custom_source){.is_long_running = true,
                                     .timeout_s = LONG_RUNNING_TIMEOUT_SECONDS,
                                     .python = json_object()};
    *ARRAY_ADD(source->command) = find_python();
    *ARRAY_ADD(source->command) = alloc_string("-c");
    *ARRAY_ADD(source->command) = alloc_string(PYTHON_HOST);
    *ARRAY_ADD(source->command) = NULL;
    return source;
}

void custom_source_free(struct custom_source *source)
{
    if (!source)
        return;
    EACH (rule, source->rules) {
        free(rule->metric);
        free(rule->prefix);
        free(rule->unit);
        string_list_free(&rule->columns);
    }
    free(source->rules.items);
    string_list_free(&source->command);
    json_decref(source->python);
    free(source->file);
    free(source);
}
