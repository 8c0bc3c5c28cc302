#include "render/checkup_text.h"

#include <string.h>

#include "render/columns_text.h"

#define INDENT 21

static void write_wrapped(struct buffer *out, const char *label, const char *text)
{
    buffer_printf(out, "%*s%s ", INDENT, "", label);
    text_write_wrapped(out, text, INDENT + strlen(label) + 1, TEXT_WIDTH);
    buffer_printf(out, "\n");
}

static void write_problem(struct buffer *out, const json_t *problem, bool name_metrics)
{
    struct buffer names = {0};
    size_t index;
    const json_t *name;
    json_array_foreach (json_object_get(problem, "metrics"), index, name)
        buffer_printf(&names, "%s%s", index ? ", " : "", json_string_value(name));
    if (name_metrics && names.length)
        write_wrapped(out, "Lacks:", names.bytes);
    write_wrapped(out, "Why:  ", json_string_at(problem, "reason"));
    if (json_string_at(problem, "remedy"))
        write_wrapped(out, "Fix:  ", json_string_at(problem, "remedy"));
    buffer_free(&names);
}

void checkup_text_write(struct buffer *out, const json_t *checkup)
{
    size_t i, k;
    const json_t *source, *item;
    buffer_printf(out, "%-*s%-8s%-9s%s\n", INDENT, "SOURCE", "WORKS", "IN JOBS", "WHAT IT GIVES");
    json_array_foreach (json_object_get(checkup, "sources"), i, source) {
        const char *works = json_string_at(source, "works");
        const json_t *in_jobs = json_object_get(source, "in_jobs");
        buffer_printf(out, "%-*s %-8s%-9s%s\n", INDENT - 1, json_string_at(source, "name"), works,
                      json_is_true(in_jobs)    ? "on"
                      : json_is_false(in_jobs) ? "off"
                                               : "",
                      json_string_at(source, "about"));
        json_array_foreach (json_object_get(source, "found"), k, item)
            write_wrapped(out, "Found:", json_string_value(item));
        json_array_foreach (json_object_get(source, "problems"), k, item)
            write_problem(out, item, strcmp(works, "no") != 0);
    }
    buffer_printf(out, "\nA fix is for an administrator. What is off in jobs can be turned on in "
                       "collectors.yaml.\n");
}
