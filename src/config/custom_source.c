#include "config/custom_source.h"

#include "base/file.h"
#include "base/installation.h"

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

/* NULL if it is absent. */
static char *read_name(struct yaml_value value)
{
    const char *text = yaml_string(value, NULL);
    if (text && (!*text || strlen(text) > CUSTOM_MAX_NAME_BYTES))
        yaml_fail(value, "%s must have 1 to %d bytes", value.name, CUSTOM_MAX_NAME_BYTES);
    return text ? text_make_printable(alloc_string(text)) : NULL;
}

static void add_column(struct yaml_value value, struct custom_rule *rule)
{
    char *name = read_name(value);
    if (!name)
        return;
    if (string_list_has(&rule->columns, name))
        yaml_fail(value, "the column %s is given twice", name);
    if (rule->columns.count == CUSTOM_MAX_COLUMNS)
        yaml_fail(value, "over %d columns", CUSTOM_MAX_COLUMNS);
    *ARRAY_ADD(rule->columns) = name;
}

static void read_columns(const struct yaml_values *fields, struct custom_rule *rule)
{
    add_column(yaml_field(fields, "column"), rule);
    struct yaml_values names = yaml_list(yaml_field(fields, "columns"), "a column");
    EACH (name, names)
        add_column(*name, rule);
    if (yaml_has(fields, "prefix")) {
        free(rule->prefix);
        rule->prefix = read_name(yaml_field(fields, "prefix"));
    }
}

/* As JUmPER writes it: a class under _target_, and its arguments. */
static void read_jumper_handler(struct yaml_value value, struct custom_rule *rule)
{
    struct yaml_values fields = yaml_mapping(value, NULL);
    const char *target = yaml_string(yaml_field(&fields, "_target_"), "");
    const char *class = strrchr(target, '.') ? strrchr(target, '.') + 1 : target;
    while (jumper_names[rule->handler] && strcmp(class, jumper_names[rule->handler]) != 0)
        rule->handler++;
    if (!jumper_names[rule->handler])
        yaml_fail(value,
                  "handler must be scalar, per_device or cumulative_rate, or have the _target_ %s, "
                  "%s or %s",
                  jumper_names[0], jumper_names[1], jumper_names[2]);
    fields = yaml_mapping(value, YAML_WORDS("_target_", "column", "columns", "prefix"));
    read_columns(&fields, rule);
}

/* `metric` is NULL for the collector's own rule. */
static void add_rule(struct custom_source *source, const char *metric,
                     const struct yaml_values *fields)
{
    struct custom_rule *rule = ARRAY_ADD(source->rules);
    struct yaml_value handler = yaml_field(fields, "handler");
    if (yaml_is(handler, YAML_MAPPING_NODE))
        read_jumper_handler(handler, rule);
    else
        rule->handler = (enum custom_handler)yaml_choice(handler, handler_names, HANDLER_AUTOMATIC);
    read_columns(fields, rule);
    rule->metric = metric ? alloc_string(metric) : NULL;
    rule->unit = read_name(yaml_field(fields, "unit"));
    rule->scale = yaml_number(yaml_field(fields, "scale"), 1);
    if (rule->prefix && (rule->columns.count || rule->handler == HANDLER_SCALAR))
        yaml_fail(
            fields->whole,
            "prefix names a column for each device, so it goes with neither column nor scalar");
    if (rule->handler == HANDLER_PER_DEVICE && rule->columns.count)
        yaml_fail(fields->whole, "per_device makes several columns; name them with prefix");
}

static void read_metrics(const struct yaml_values *fields, struct custom_source *source)
{
    static const char *const keys[] = {CUSTOM_RULE_KEYS, NULL};
    for (const char *const *key = keys; *key; key++)
        if (yaml_has(fields, *key))
            yaml_fail(yaml_field(fields, *key), "with metrics, %s goes under each metric", *key);
    struct yaml_value chosen = yaml_field(fields, "metrics");
    bool is_list = yaml_is(chosen, YAML_SEQUENCE_NODE);
    struct yaml_values metrics =
        is_list ? yaml_list(chosen, "a metric") : yaml_mapping(chosen, NULL);
    if (!metrics.count || metrics.count > CUSTOM_MAX_COLUMNS)
        yaml_fail(chosen, "metrics must name 1 to %d metrics", CUSTOM_MAX_COLUMNS);
    EACH (metric, metrics) {
        struct yaml_values own =
            is_list ? (struct yaml_values){.whole = *metric} : yaml_mapping(*metric, keys);
        add_rule(source, is_list ? yaml_string(*metric, "") : metric->name, &own);
    }
}

static void read_command(const struct yaml_values *fields, struct custom_source *source)
{
    struct yaml_value command = yaml_field(fields, "command"),
                      timeout = yaml_field(fields, "timeout");
    if (yaml_is(command, YAML_SEQUENCE_NODE)) {
        struct yaml_values words = yaml_list(command, "command");
        if (!words.count)
            yaml_fail(command, "command is empty");
        EACH (word, words)
            *ARRAY_ADD(source->command) = alloc_string(yaml_string(*word, ""));
    } else {
        *ARRAY_ADD(source->command) = alloc_string("/bin/sh");
        *ARRAY_ADD(source->command) = alloc_string("-c");
        *ARRAY_ADD(source->command) = alloc_string(yaml_string(command, ""));
    }
    *ARRAY_ADD(source->command) = NULL;
    source->is_long_running = yaml_boolean(yaml_field(fields, "long_running"), false);
    source->timeout_s = yaml_number(timeout, source->is_long_running ? LONG_RUNNING_TIMEOUT_SECONDS
                                                                     : ONE_SHOT_TIMEOUT_SECONDS);
    if (source->timeout_s < 0.1 || source->timeout_s > LONGEST_TIMEOUT_SECONDS)
        yaml_fail(timeout, "timeout must be 0.1 to %d seconds", LONGEST_TIMEOUT_SECONDS);
}

struct custom_source *custom_source_read(const struct yaml_values *fields)
{
    struct custom_source *source = alloc_zeroed(1, sizeof *source);
    bool is_file = yaml_has(fields, "file");
    if (is_file == yaml_has(fields, "command"))
        yaml_fail(fields->whole, "%s needs either a file or a command", fields->whole.name);
    EACH (field, *fields)
        if (is_file && text_is_among(text_of(field->name), YAML_WORDS("long_running", "timeout")))
            yaml_fail(*field, "%s is only for a command", field->name);
    if (is_file)
        source->file = alloc_string(yaml_string(yaml_field(fields, "file"), ""));
    else
        read_command(fields, source);
    if (yaml_has(fields, "metrics"))
        read_metrics(fields, source);
    else
        add_rule(source, NULL, fields);
    return source;
}

/* pip puts our executable beside the Python that has the package. */
static char *find_python(void)
{
    const char *chosen = getenv("JOBVITALS_PYTHON");
    if (chosen && *chosen)
        return alloc_string(chosen);
    char *beside = installation_path("python3");
    if (beside && file_exists("%s", beside))
        return beside;
    free(beside);
    return alloc_string("python3");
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
