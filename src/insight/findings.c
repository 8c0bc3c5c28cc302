#include "insight/findings.h"

#include <ctype.h>
#include <string.h>

#include "insight/figures.h"
#include "insight/rule.h"
#include "query/levels.h"

#define TITLES_IN_VERDICT 2

/* The gravest come first, and so does a cause before what it would explain. */
static const struct rule_row {
    const char *id, *title, *panel;
    rule *apply;
} rules[] = {
    {"out-of-memory", "It ran out of memory", "memory_detail", rule_out_of_memory},
    {"time-near-limit", "It came to its time limit", "cpu_cores", rule_time_near_limit},
    {"memory-near-limit", "Memory came close to its limit", "memory_detail",
     rule_memory_near_limit},
    {"memory-growth", "Memory kept growing", "memory", rule_memory_growth},
    {"cpu-throttled", "A CPU quota slowed it", "cpu_throttled", rule_cpu_throttled},
    {"gpu-starved", "The GPU waited for the rest of the job", "gpu_util", rule_gpu_starved},
    {"gpu-idle", "A GPU stood idle", "gpu_util", rule_gpu_idle},
    {"gpu-imbalance", "The GPUs were unevenly loaded", "gpu_util", rule_gpu_imbalance},
    {"gpu-underused", "The GPU had too little to do", "gpu_util", rule_gpu_underused},
    {"gpu-low-sm-activity", "A GPU looked busy but did little", "gpu_sm", rule_gpu_low_sm},
    {"gpu-throttled", "A GPU was slowed down", "gpu_throttled", rule_gpu_throttled},
    {"io-bound", "It waited for storage", "io_waiting", rule_io_bound},
    {"serial-on-many-cores", "It ran on only one of its cores", "cpu_cores", rule_serial},
    {"serial-stage", "Much of it ran on one core", "cpu_cores", rule_serial_stage},
    {"low-cpu", "Its cores were mostly idle", "cpu_cores", rule_low_cpu},
    {"memory-overrequested", "Most of its memory went unused", "memory", rule_memory_overrequested},
    {"cpu-bound", "Its speed is set by the CPUs", "cpu_cores", rule_cpu_bound},
};

static const struct rule_row nodes_rule = {"node-imbalance", "The nodes were unevenly loaded",
                                           "cpu_cores", rule_node_imbalance};

const json_t *findings_find(const json_t *findings, const char *id)
{
    size_t index;
    const json_t *finding;
    json_array_foreach (findings, index, finding)
        if (strcmp(json_string_at(finding, "id"), id) == 0)
            return finding;
    return NULL;
}

static void apply(struct inquiry inquiry, const struct rule_row *row)
{
    struct finding finding = {.when = {1, 0, json_number_at(inquiry.summary, "wall_seconds")}};
    inquiry.rule = row->id;
    if (rule_threshold(&inquiry, "enabled") > 0 && rule_is_long_enough(&inquiry) &&
        row->apply(&inquiry, &finding))
        json_array_append_new(inquiry.findings,
                              json_pack("{s:s, s:s, s:s, s:o, s:o, s:o, s:o, s:s}", "id", row->id,
                                        "severity", finding.is_note ? "note" : "problem", "title",
                                        row->title, "evidence",
                                        json_printable(finding.evidence.bytes), "advice",
                                        json_printable(finding.advice.bytes), "from_seconds",
                                        json_measure(finding.when.from_s), "to_seconds",
                                        json_measure(finding.when.to_s), "panel", row->panel));
    buffer_free(&finding.evidence);
    buffer_free(&finding.advice);
}

/* Continues the sentence in `out`. */
static void name_problems(const json_t *findings, struct buffer *out)
{
    size_t index, named = 0, more = 0, room = TITLES_IN_VERDICT - (out->length > 0);
    const json_t *finding;
    json_array_foreach (findings, index, finding) {
        const char *title = json_string_at(finding, "title");
        if (strcmp(json_string_at(finding, "severity"), "problem") != 0)
            continue;
        if (named++ < room)
            buffer_printf(out, "%s%c%s", out->length ? ", and " : "",
                          out->length ? tolower((unsigned char)*title) : *title, title + 1);
        else
            more++;
    }
    if (more)
        buffer_printf(out, "; %zu more below", more);
}

static void add_verdict(json_t *summary, const struct inquiry *inquiry, bool ran_out_of_memory)
{
    struct buffer text = {0};
    double exit_code = json_number_at(summary, "exit_code"),
           signal = json_number_at(summary, "signal");
    if (ran_out_of_memory && !rule_has_found(inquiry, "out-of-memory"))
        buffer_printf(&text, "%s", rules[0].title);
    else if (!ran_out_of_memory && signal > 0)
        buffer_printf(&text, "It was ended by signal %.0f", signal);
    else if (!ran_out_of_memory && exit_code > 0)
        buffer_printf(&text, "It failed with status %.0f", exit_code);
    name_problems(inquiry->findings, &text);
    const char *status = "unknown";
    if (text.length) {
        status = "problem";
    } else if (isnan(json_number_at(summary, "cpu_seconds")) || !rule_is_long_enough(inquiry)) {
        buffer_printf(&text, "Too little was recorded to judge: findings need %s",
                      humanize_duration(rule_threshold(inquiry, "min_seconds")).text);
    } else if (!json_is_true(json_object_get(summary, "complete")) ||
               (inquiry->level && !rule_trusts_cpu_time(inquiry))) {
        buffer_printf(&text, "No problem was found in the part that was recorded");
    } else {
        status = "good";
        buffer_printf(&text, "No problem was found");
    }
    buffer_printf(&text, ".");
    json_object_set_new(summary, "verdict",
                        json_pack("{s:s, s:s}", "status", status, "text", text.bytes));
    json_object_set_new(summary, "findings", inquiry->findings);
    json_object_set_new(summary, "out_of_memory", json_boolean(ran_out_of_memory));
    buffer_free(&text);
}

void findings_add(json_t *summary, const struct course *course, const struct snapshot *snapshot,
                  const json_t *thresholds)
{
    const char *level = course ? course->signals.view.level : level_of_job(snapshot);
    struct inquiry inquiry = {.summary = summary,
                              .thresholds = thresholds,
                              .level = json_object_get(json_object_get(summary, "levels"), level),
                              .level_bounds = level_meta(snapshot, level),
                              .trace = course ? &course->signals.trace : NULL,
                              .rule = "all",
                              .findings = json_array()};
    for (size_t i = 0; course && i < COUNT_OF(rules); i++)
        apply(inquiry, &rules[i]);
    json_object_set_new(summary, "judged_level", json_string(level));
    add_verdict(summary, &inquiry, rule_ran_out_of_memory(&inquiry));
    json_object_set_new(summary, "next_run", next_run_advise(&inquiry));
}

/* One finding for each rule, with the evidence of the first recording that has it. */
static void gather(json_t *findings, const json_t *summaries, const char *id)
{
    json_t *merged = NULL;
    size_t index;
    const json_t *summary;
    json_array_foreach (summaries, index, summary) {
        const json_t *finding = findings_find(json_object_get(summary, "findings"), id);
        if (!finding)
            continue;
        if (!merged) {
            json_array_append_new(findings, merged = json_deep_copy(finding));
            json_object_set_new(merged, "recordings", json_array());
        }
        json_array_append_new(json_object_get(merged, "recordings"),
                              json_integer((json_int_t)index));
    }
}

/* All nodes get the same --mem, so what one of them did not use may be needed by another. */
static void drop_unless_on_every_node(const struct inquiry *inquiry, const char *id)
{
    size_t index, recorded = json_array_size(json_object_get(inquiry->summary, "recordings"));
    const json_t *finding;
    json_array_foreach (inquiry->findings, index, finding)
        if (strcmp(json_string_at(finding, "id"), id) == 0 &&
            json_array_size(json_object_get(finding, "recordings")) < recorded)
            json_array_remove(inquiry->findings, index);
}

void findings_combine(json_t *summary, const json_t *thresholds)
{
    const json_t *summaries = json_object_get(summary, "recordings"), *one;
    struct inquiry inquiry = {
        .summary = summary, .thresholds = thresholds, .rule = "all", .findings = json_array()};
    gather(inquiry.findings, summaries, rules[0].id);
    apply(inquiry, &nodes_rule);
    for (size_t i = 1; i < COUNT_OF(rules); i++)
        gather(inquiry.findings, summaries, rules[i].id);
    if (json_object_get(summary, "imbalance"))
        drop_unless_on_every_node(&inquiry, "memory-overrequested");
    bool ran_out_of_memory = false;
    size_t index;
    json_array_foreach (summaries, index, one)
        ran_out_of_memory |= json_is_true(json_object_get(one, "out_of_memory"));
    add_verdict(summary, &inquiry, ran_out_of_memory);
    json_object_set_new(summary, "next_run",
                        json_is_object(json_object_get(summary, "imbalance"))
                            ? next_run_combine(summaries)
                            : json_null());
}
