#include "render/source_checks.h"

#include <string.h>

#include "render/columns_text.h"

#define INDENT 21

static const char *const results[] = {
    [WORKS_NO] = "no", [WORKS_PARTLY] = "partly", [WORKS_YES] = "yes"};

static void write_wrapped(struct buffer *out, const char *label, const char *text)
{
    buffer_printf(out, "%*s%s ", INDENT, "", label);
    text_write_wrapped(out, text, INDENT + strlen(label) + 1, TEXT_WIDTH);
    buffer_printf(out, "\n");
}

static void write_problem(struct buffer *out, const struct source_problem *problem,
                          bool names_metrics)
{
    struct buffer names = {0};
    EACH (name, problem->metrics)
        buffer_printf(&names, "%s%s", names.length ? ", " : "", *name);
    if (names_metrics && names.length)
        write_wrapped(out, "Lacks:", names.bytes);
    write_wrapped(out, "Why:  ", problem->reason);
    if (problem->remedy)
        write_wrapped(out, "Fix:  ", problem->remedy);
    buffer_free(&names);
}

void source_checks_write(struct buffer *out, const source_check_list *checks)
{
    buffer_printf(out, "%-*s%-8s%-9s%s\n", INDENT, "SOURCE", "WORKS", "IN JOBS", "WHAT IT GIVES");
    EACH (check, *checks) {
        const char *in_jobs = check->is_on_in_jobs ? "on" : "off";
        buffer_printf(out, "%-*s %-8s%-9s%s\n", INDENT - 1, check->name, results[check->works],
                      check->is_collector ? in_jobs : "", check->about);
        EACH (phrase, check->found)
            write_wrapped(out, "Found:", *phrase);
        EACH (problem, check->problems)
            write_problem(out, problem, check->works != WORKS_NO);
    }
    buffer_printf(out, "\nA fix is for an administrator. What is off in jobs can be turned on in "
                       "collectors.yaml.\n");
}

static json_t *list_strings(const string_list *strings)
{
    json_t *array = json_array();
    EACH (string, *strings)
        json_array_append_new(array, json_string(*string));
    return array;
}

json_t *source_checks_json(const source_check_list *checks)
{
    json_t *sources = json_array();
    EACH (check, *checks) {
        json_t *problems = json_array();
        EACH (problem, check->problems)
            json_array_append_new(problems, json_pack("{s:o, s:s, s:s?}", "metrics",
                                                      list_strings(&problem->metrics), "reason",
                                                      problem->reason, "remedy", problem->remedy));
        json_t *in_jobs = check->is_collector ? json_boolean(check->is_on_in_jobs) : json_null();
        json_array_append_new(
            sources, json_pack("{s:s, s:s, s:s, s:o, s:o, s:o}", "name", check->name, "about",
                               check->about, "works", results[check->works], "in_jobs", in_jobs,
                               "found", list_strings(&check->found), "problems", problems));
    }
    return json_pack("{s:o}", "sources", sources);
}
