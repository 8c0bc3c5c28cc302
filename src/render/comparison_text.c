#include "render/comparison_text.h"

#include <stdio.h>
#include <string.h>

#include "render/columns_text.h"
#include "render/summary_rows.h"
#include "render/summary_text.h"

static struct phrase format_value(const json_t *row, const char *side, const char *bound_key)
{
    const char *unit = json_string_at(row, "unit");
    double value = json_number_at(row, side);
    bool is_ratio = strcmp(unit, "ratio") == 0;
    struct phrase plain = strcmp(unit, "seconds") == 0  ? humanize_duration(value)
                          : strcmp(unit, "bytes") == 0  ? humanize_bytes(value)
                          : strcmp(unit, "joules") == 0 ? humanize_energy(value)
                          : is_ratio                    ? humanize_number(100 * value, 0)
                                                        : humanize_amount(value),
                  out = {"-"};
    if (!isnan(value))
        snprintf(out.text, sizeof out.text, "%s%.40s%s",
                 json_is_true(json_object_get(row, bound_key)) ? ">= " : "", plain.text,
                 is_ratio ? "%" : "");
    return out;
}

static char *format_row(const json_t *row)
{
    struct buffer out = {0};
    const char *gate = json_string_at(row, "gate");
    buffer_printf(&out, "%s\t%s\t%s\t", json_string_at(row, "label"),
                  format_value(row, "old", "old_is_lower_bound").text,
                  format_value(row, "new", "new_is_lower_bound").text);
    if (has(row, "change_percent"))
        buffer_printf(&out, "%+.1f%%", json_number_at(row, "change_percent"));
    else
        buffer_printf(&out, has(row, "old") && has(row, "new") ? "from 0" : "-");
    if (gate)
        buffer_printf(&out, "\t%s (limit %+g%%)",
                      strcmp(gate, "regressed") == 0 ? "REGRESSED" : gate,
                      json_number_at(row, "limit_percent"));
    return out.bytes;
}

static void add_rows(string_list *rows, const char *heading, const json_t *list)
{
    const json_t *row;
    size_t index;
    json_array_foreach (list, index, row) {
        if (index == 0 && rows->count)
            *ARRAY_ADD(*rows) = alloc_string("");
        if (index == 0)
            *ARRAY_ADD(*rows) = alloc_format("%s\tOld\tNew\tChange", heading);
        *ARRAY_ADD(*rows) = format_row(row);
    }
}

static void write_run(struct buffer *out, const char *label, const json_t *run)
{
    buffer_printf(out, "%s: %s, ", label, json_string_at(run, "file"));
    summary_text_write_subject(out, run);
    if (json_number_at(run, "exit_code") > 0)
        buffer_printf(out, "; FAILED with status %.0f", json_number_at(run, "exit_code"));
    buffer_printf(out, "%s\n",
                  json_is_true(json_object_get(run, "complete")) ? "" : "; INCOMPLETE");
}

static void write_findings(struct buffer *out, const char *label, const json_t *findings)
{
    const json_t *finding;
    size_t index;
    json_array_foreach (findings, index, finding)
        buffer_printf(out, "%s\n%s: %s [%s]", index ? "" : "\n", label,
                      json_string_at(finding, "title"), json_string_at(finding, "id"));
}

void comparison_text_write(struct buffer *out, const json_t *comparison)
{
    string_list rows = {0};
    write_run(out, "Old", json_object_get(comparison, "old"));
    write_run(out, "New", json_object_get(comparison, "new"));
    add_rows(&rows, "", json_object_get(comparison, "figures"));
    add_rows(&rows, "Phase", json_object_get(comparison, "phases"));
    const json_t *functions = json_object_get(comparison, "functions");
    add_rows(&rows, "Function that grew", json_object_get(functions, "grew"));
    add_rows(&rows, "Function that shrank", json_object_get(functions, "shrank"));
    text_write_table(out, &rows, 0);
    if (json_is_object(functions))
        buffer_printf(out,
                      "\n\nFunctions have their own time, without their calls, by samples of %s.",
                      summary_name_kind(json_string_at(functions, "kind")));
    write_findings(out, "Only in the new run", json_object_get(comparison, "findings_new"));
    write_findings(out, "Only in the old run", json_object_get(comparison, "findings_gone"));
    buffer_printf(out, "\n");
}
