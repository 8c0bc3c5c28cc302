#include "render/comparison_text.h"

#include "render/columns_text.h"
#include "render/summary_rows.h"
#include "render/summary_text.h"

static void write_side(struct buffer *out, const struct change *change, double value,
                       const struct summary *run)
{
    bool is_figure = change->figure != FIGURES;
    bool is_bound = is_figure && figures_lower_bound(&run->jobs.usage->total, change->figure).code;
    buffer_printf(
        out, "\t%s%s", is_bound ? ">= " : "",
        summary_format_value(value, is_figure ? figure_table[change->figure].unit : UNIT_SECONDS)
            .text);
}

static char *format_row(const struct comparison *comparison, const struct change *change)
{
    static const char *const gates[] = {
        [GATE_PASSED] = "passed", [GATE_REGRESSED] = "REGRESSED", [GATE_UNDECIDED] = "undecided"};
    struct buffer out = {0};
    buffer_printf(&out, "%s", change->label);
    text_make_printable(out.bytes);
    write_side(&out, change, change->old, comparison->old);
    write_side(&out, change, change->new, comparison->new);
    if (isfinite(change->percent))
        buffer_printf(&out, "\t%+.1f%%", change->percent);
    else
        buffer_printf(&out, isnan(change->percent) ? "\t-" : "\tfrom 0");
    if (change->gate)
        buffer_printf(&out, "\t%s (limit %+g%%)", gates[change->gate], change->limit_percent);
    return out.bytes;
}

static void add_rows(string_list *rows, const struct comparison *comparison, const char *heading,
                     change_list changes)
{
    if (changes.count && rows->count)
        *ARRAY_ADD(*rows) = alloc_string("");
    if (changes.count)
        *ARRAY_ADD(*rows) = alloc_format("%s\tOld\tNew\tChange", heading);
    EACH (change, changes)
        *ARRAY_ADD(*rows) = format_row(comparison, change);
}

static void write_run(struct buffer *out, const char *label, const struct summary *run)
{
    const struct outcome *outcome = &run->jobs.usage->outcome;
    size_t start = out->length;
    buffer_printf(out, "%s: %s, ", label, run->files.items[0]->path);
    text_make_printable(out->bytes + start);
    summary_text_write_subject(out, run);
    if (outcome->exit_code > 0)
        buffer_printf(out, "; FAILED with status %.0f", outcome->exit_code);
    buffer_printf(out, "%s\n", outcome->is_complete ? "" : "; INCOMPLETE");
}

static void write_findings(struct buffer *out, const char *label, const struct summary *run,
                           const struct summary *other)
{
    size_t count = 0;
    EACH (finding, run->assessment.findings)
        if (!findings_find(other->assessment.findings, finding->id))
            buffer_printf(out, "%s\n%s: %s [%s]", count++ ? "" : "\n", label, finding->title,
                          finding->id);
}

void comparison_text_write(struct buffer *out, const struct comparison *comparison)
{
    string_list rows = {0};
    write_run(out, "Old", comparison->old);
    write_run(out, "New", comparison->new);
    add_rows(&rows, comparison, "", comparison->figures);
    add_rows(&rows, comparison, "Phase", comparison->phases);
    add_rows(&rows, comparison, "Function that grew", comparison->grew);
    add_rows(&rows, comparison, "Function that shrank", comparison->shrank);
    text_write_table(out, &rows, 0);
    if (comparison->kind != FLAME_KINDS)
        buffer_printf(out,
                      "\n\nFunctions have their own time, without their calls, by samples of %s.",
                      summary_name_kind(comparison->kind));
    write_findings(out, "Only in the new run", comparison->new, comparison->old);
    write_findings(out, "Only in the old run", comparison->old, comparison->new);
    buffer_printf(out, "\n");
}
