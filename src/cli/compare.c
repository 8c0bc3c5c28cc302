/* jobvitals compare: two runs side by side, with a gate for CI. */
#include <math.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "insight/comparison.h"
#include "insight/hot_functions.h"
#include "insight/summary.h"
#include "render/comparison_text.h"

#define EXIT_REGRESSION 3

static struct {
    gate_list gates;
    bool as_json;
    const char *config;
} given;

static bool parse_gate(const struct cli_option *option, const char *text, struct error *why)
{
    const char *equals = text + strcspn(text, "=");
    char *end;
    double percent = strtod(equals + (*equals == '='), &end);
    if (!*equals || end == equals + 1 || !isfinite(percent) || (*end && strcmp(end, "%") != 0))
        return error_set(why, "\"%s\" is not KEY=PERCENT, such as wall_seconds=10", text);
    gate_list *gates = option->place.other;
    char *key = alloc_format("%.*s", (int)(equals - text), text);
    *ARRAY_ADD(*gates) = (struct gate){key, percent};
    return comparison_check_key(key, why);
}

static const struct cli_option options[] = {
    {OPTION_CUSTOM("fail-above", "KEY=PERCENT", &given.gates, parse_gate,
                   "exit 3 if KEY grew by more than that. KEY is a cost in `summary --json`, such "
                   "as wall_seconds, cpu_seconds, memory_peak_bytes or io_write_bytes"),
     .is_repeatable = true},
    {OPTION_JSON(&given.as_json)},
    {OPTION_CONFIG(&given.config, "findings.yaml")},
    {0},
};

static int status_of(const json_t *comparison)
{
    int status = EXIT_SUCCESS;
    const json_t *row;
    size_t index;
    json_array_foreach (json_object_get(comparison, "figures"), index, row) {
        const char *gate = json_string_at(row, "gate"), *key = json_string_at(row, "key");
        if (gate && strcmp(gate, "regressed") == 0) {
            cli_warn("%s grew by more than %g%%", key, json_number_at(row, "limit_percent"));
            status = EXIT_REGRESSION;
        } else if (gate && strcmp(gate, "undecided") == 0) {
            bool is_known = !isnan(json_number_at(row, "old") + json_number_at(row, "new"));
            cli_warn("%s cannot be compared: %s", key,
                     is_known ? "a run failed, or its recording is cut short"
                              : "a recording lacks it");
            status = status ? status : EXIT_FAILURE;
        }
    }
    return status;
}

static json_t *compare_functions(const char *old_path, const char *new_path)
{
    struct flame old, new;
    struct error why;
    flame_init(&old);
    flame_init(&new);
    if (!flame_read_whole(&old, old_path, &why) || !flame_read_whole(&new, new_path, &why))
        cli_fail(&why);
    json_t *functions = hot_functions_compare(&old, &new);
    if (json_is_null(functions) && (old.is_profiled || new.is_profiled))
        cli_warn("functions are not compared, since the two runs have no samples of the same kind");
    flame_free(&old);
    flame_free(&new);
    return functions;
}

static int compare(struct operands paths)
{
    const char *old_path = paths.items[0], *new_path = paths.items[1];
    json_t *thresholds = cli_load_thresholds(given.config), *old, *new;
    struct error why;
    if (!(old = summary_of_file(old_path, thresholds, &why)) ||
        !(new = summary_of_file(new_path, thresholds, &why)))
        cli_fail(&why);
    json_t *comparison = comparison_build(old, new, &given.gates);
    json_object_set_new(comparison, "functions", compare_functions(old_path, new_path));
    cli_print(comparison, given.as_json ? NULL : comparison_text_write);
    int status = status_of(comparison);
    json_decref(comparison);
    json_decref(old);
    json_decref(new);
    json_decref(thresholds);
    return status;
}

const struct cli_command compare_command = {
    .usage = "[OPTION]... OLD NEW",
    .about = "Shows two recordings side by side and, if both have a profile, which functions grew.",
    .options = options,
    .operands = RECORDINGS(2, 2, "give two recordings: the old run, then the new"),
    .run = compare,
};
