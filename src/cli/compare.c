/* jobvitals compare: two runs side by side, with a gate for CI. */
#include <math.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "render/comparison_json.h"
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
    struct gate gate = *ARRAY_ADD(*gates) = (struct gate){comparison_find_cost(key, why), percent};
    free(key);
    return gate.figure != FIGURES;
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

static int status_of(const struct comparison *comparison)
{
    int status = EXIT_SUCCESS;
    EACH (change, comparison->figures) {
        const char *key = figure_table[change->figure].key;
        if (change->gate == GATE_REGRESSED) {
            cli_warn("%s grew by more than %g%%", key, change->limit_percent);
            status = EXIT_REGRESSION;
        } else if (change->gate == GATE_UNDECIDED) {
            cli_warn("%s cannot be compared: %s", key,
                     isnan(change->percent) ? "a recording lacks it"
                                            : "a run failed, or its recording is cut short");
            status = status ? status : EXIT_FAILURE;
        }
    }
    return status;
}

static int compare(struct operands paths)
{
    json_t *thresholds = cli_load_thresholds(given.config);
    struct summary *old, *new;
    struct error why;
    if (!(old = summary_read(paths.items, 1, thresholds, &why)) ||
        !(new = summary_read(paths.items + 1, 1, thresholds, &why)))
        cli_fail(&why);
    struct comparison comparison;
    comparison_make(&comparison, old, new, given.gates);
    if (comparison.kind == FLAME_KINDS && (old->profile.is_profiled || new->profile.is_profiled))
        cli_warn("functions are not compared, since the two runs have no samples of the same kind");
    if (given.as_json) {
        cli_print_json(comparison_json(&comparison));
    } else {
        struct buffer text = {0};
        comparison_text_write(&text, &comparison);
        cli_print_text(&text);
        fflush(stdout);
    }
    int status = status_of(&comparison);
    comparison_free(&comparison);
    summary_free(old);
    summary_free(new);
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
