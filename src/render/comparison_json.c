#include "render/comparison_json.h"

#include "render/job_json.h"

static json_t *describe_run(const struct summary *run)
{
    const struct job_usage *usage = run->jobs.usage;
    struct job_identity identity = job_set_identity(&run->jobs);
    json_t *out = json_pack("{s:o, s:b}", "file", json_printable(run->files.items[0]->path),
                            "complete", usage->outcome.is_complete);
    job_json_put_identity(out, &identity);
    json_put_number(out, "start_time", usage->total.start_time);
    json_put_number(out, "exit_code", usage->outcome.exit_code);
    json_put_number(out, "signal", usage->outcome.signal);
    return out;
}

static json_t *is_lower_bound(const struct summary *run, enum figure_id id)
{
    return json_boolean(figures_lower_bound(&run->jobs.usage->total, id).code);
}

static json_t *describe_changes(const struct comparison *comparison, change_list changes)
{
    static const char *const units[] = {[UNIT_SECONDS] = "seconds",
                                        [UNIT_BYTES] = "bytes",
                                        [UNIT_RATIO] = "ratio",
                                        [UNIT_JOULES] = "joules"};
    static const char *const gates[] = {
        [GATE_PASSED] = "passed", [GATE_REGRESSED] = "regressed", [GATE_UNDECIDED] = "undecided"};
    json_t *list = json_array();
    EACH (change, changes) {
        enum figure_id id = change->figure;
        const char *unit = units[id == FIGURES ? UNIT_SECONDS : figure_table[id].unit];
        json_t *row = json_pack("{s:o, s:s}", "label", json_printable(change->label), "unit",
                                unit ? unit : "");
        json_put_number(row, "old", change->old);
        json_put_number(row, "new", change->new);
        json_put_number(row, "change_percent", change->percent);
        json_array_append_new(list, row);
        if (id == FIGURES)
            continue;
        json_put_string(row, "key", figure_table[id].key);
        json_object_set_new(row, "old_is_lower_bound", is_lower_bound(comparison->old, id));
        json_object_set_new(row, "new_is_lower_bound", is_lower_bound(comparison->new, id));
        json_put_number(row, "limit_percent", change->limit_percent);
        json_put_string(row, "gate", gates[change->gate]);
    }
    return list;
}

static json_t *findings_only_in(const struct summary *run, const struct summary *other)
{
    json_t *list = json_array();
    EACH (finding, run->assessment.findings)
        if (!findings_find(other->assessment.findings, finding->id))
            json_array_append_new(list, job_json_finding(finding));
    return list;
}

json_t *comparison_json(const struct comparison *comparison)
{
    const struct summary *old = comparison->old, *new = comparison->new;
    json_t *functions =
        comparison->kind == FLAME_KINDS
            ? json_null()
            : json_pack("{s:s, s:o, s:o}", "kind", flame_kind_names[comparison->kind], "grew",
                        describe_changes(comparison, comparison->grew), "shrank",
                        describe_changes(comparison, comparison->shrank));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "old", describe_run(old), "new",
                     describe_run(new), "figures",
                     describe_changes(comparison, comparison->figures), "phases",
                     describe_changes(comparison, comparison->phases), "findings_new",
                     findings_only_in(new, old), "findings_gone", findings_only_in(old, new),
                     "functions", functions);
}
