/* jobvitals compare: two runs side by side, with a gate for CI. */
#include <math.h>
#include <string.h>

#include "cli/cli.h"
#include "insight/comparison.h"
#include "insight/hot_functions.h"
#include "insight/summary.h"
#include "render/comparison_text.h"

#define EXIT_REGRESSION 3

static const char help[] =
    "Usage: jobvitals compare [OPTION]... OLD NEW\n\n"
    "Shows two recordings side by side and, if both have a profile, which functions grew.\n\n"
    "      --fail-above KEY=PERCENT  exit 3 if KEY grew by more than that; may be repeated.\n"
    "                                KEY is a cost in `summary --json`, such as wall_seconds,\n"
    "                                cpu_seconds, memory_peak_bytes or io_write_bytes\n"
    "      --json                    print one JSON object\n"
    "      --config DIR              a further folder with a findings.yaml\n";

static struct gate parse_gate(char *text)
{
    char *number = text + strcspn(text, "="), *end;
    double percent = strtod(number + (*number == '='), &end);
    if (!*number || end == number + 1 || !isfinite(percent) || (*end && strcmp(end, "%") != 0))
        cli_usage_error("--fail-above takes KEY=PERCENT, such as wall_seconds=10, not \"%s\"",
                        text);
    *number = '\0';
    struct error why;
    if (!comparison_check_key(text, &why))
        cli_usage_error("%s", why.text);
    return (struct gate){text, percent};
}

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

int command_compare(int argc, char **argv)
{
    static const struct option options[] = {{"fail-above", required_argument, NULL, 'F'},
                                            {"json", no_argument, NULL, 'J'},
                                            {"config", required_argument, NULL, 'C'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    gate_list gates = {0};
    const char *config = NULL;
    bool as_json = false;
    for (int option; (option = cli_next_option(argc, argv, "", options, help)) != -1;) {
        if (option == 'F')
            *ARRAY_ADD(gates) = parse_gate(optarg);
        else if (option == 'C')
            config = optarg;
        else
            as_json = true;
    }
    if (optind != argc - 2)
        cli_usage_error("give two recordings: the old run, then the new");

    json_t *thresholds = cli_load_thresholds(config), *old, *new;
    struct error why;
    if (!(old = summary_of_file(argv[optind], thresholds, &why)) ||
        !(new = summary_of_file(argv[optind + 1], thresholds, &why)))
        cli_fail(&why);
    json_t *comparison = comparison_build(old, new, &gates);
    json_object_set_new(comparison, "functions", compare_functions(argv[optind], argv[optind + 1]));
    cli_print(comparison, as_json ? NULL : comparison_text_write);
    int status = status_of(comparison);
    json_decref(comparison);
    json_decref(old);
    json_decref(new);
    json_decref(thresholds);
    free(gates.items);
    return status;
}
