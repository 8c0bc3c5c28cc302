/* jobvitals doctor: tries each source, and says why any fails. */
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/doctor_stacks.h"
#include "cli/look.h"
#include "collect/table.h"
#include "render/checkup_text.h"

/* Larger than most caches, so that every counter has something to count. */
#define PATIENT_BYTES ((size_t)(64 * MIB))
#define PATIENT_STRIDE 4160

/* A stand-in for a job. */
static pid_t start_patient(void)
{
    pid_t parent = getpid(), pid = fork();
    if (pid != 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    volatile char *memory = alloc_zeroed(PATIENT_BYTES, 1);
    while (getppid() == parent)
        for (size_t at = 0; at < PATIENT_BYTES; at += PATIENT_STRIDE)
            memory[at]++;
    _exit(EXIT_SUCCESS);
}

static void end_patient(pid_t patient)
{
    if (patient > 0 && kill(patient, SIGKILL) == 0)
        waitpid(patient, NULL, 0);
}

/* One problem for each reason, with all the metrics that it holds for. */
static json_t *list_problems(const json_t *meta)
{
    json_t *by_reason = json_object(), *problems = json_array(), *reason;
    const char *metric;
    json_object_foreach (json_object_get(meta, "unavailable"), metric, reason) {
        json_t *problem = json_object_get(by_reason, json_string_value(reason));
        if (!problem) {
            problem = json_pack("{s:[], s:O, s:s?}", "metrics", "reason", reason, "remedy",
                                json_string_at(json_object_get(meta, "remedies"), metric));
            json_object_set(by_reason, json_string_value(reason), problem);
            json_array_append_new(problems, problem);
        }
        json_array_append_new(json_object_get(problem, "metrics"), json_string(metric));
    }
    json_decref(by_reason);
    return problems;
}

static void list_gpus(json_t *found, const struct snapshot *snapshot, bool has_job)
{
    const json_t *gpu;
    size_t index;
    json_array_foreach (json_object_get(snapshot->meta, "gpus"), index, gpu) {
        const char *uuid = json_string_at(gpu, "uuid"), *name = json_string_at(gpu, "name");
        size_t up = snapshot_find(snapshot, 0, METRIC_GPU_UP, LABELS("uuid", uuid));
        bool answers = up != SIZE_MAX && series_value(&snapshot->series.items[up]) == 1;
        bool is_others = has_job && json_is_null(json_object_get(gpu, "job_position"));
        if (name)
            json_array_append_new(found,
                                  json_sprintf("GPU %.0f, %s, %s%s%s", json_number_at(gpu, "index"),
                                               name, uuid, is_others ? ", not this job's" : "",
                                               answers ? "" : ", LOST OR HUNG"));
    }
}

static json_t *list_found(const struct snapshot *snapshot, bool has_job)
{
    const json_t *meta = snapshot->meta;
    json_t *found = json_array();
    list_gpus(found, snapshot, has_job);
    const char *level;
    json_t *described;
    json_object_foreach (json_object_get(meta, "levels"), level, described)
        if (json_string_at(described, "cpu_source") && json_string_at(described, "memory_source"))
            json_array_append_new(
                found, json_sprintf("the %s level: CPU time from its %s, memory from its %s", level,
                                    json_string_at(described, "cpu_source"),
                                    json_string_at(described, "memory_source")));
    if (json_string_at(meta, "counter_formulas"))
        json_array_append_new(
            found, json_sprintf("the events of %s CPUs", json_string_at(meta, "counter_formulas")));
    return found;
}

static bool has_values(const struct snapshot *snapshot)
{
    EACH (series, snapshot->series)
        if (series->present && metric_is_measurement(series->metric))
            return true;
    return false;
}

static json_t *examine(const struct collector *collector, const char *root,
                       const struct collector_settings *for_jobs)
{
    struct look look;
    look_init(&look, root, collector->setting ? *for_jobs : (struct collector_settings){0});
    look.env.only = collector->name;
    bool has_gpus = collector->name_parts && !*root;
    pid_t patient = collector->is_of_job || has_gpus || collector->setting ? start_patient() : -1;
    if (patient > 0) {
        look.env.mode = JOB_ATTACHED;
        look.env.job_root = patient;
        slurm_job_from_environment(&look.env.slurm);
    }
    const struct snapshot *snapshot = look_take(&look);
    const struct collector_setting *setting = collectors_find(for_jobs, collector->name);
    json_t *problems = list_problems(snapshot->meta);
    const char *works = !has_values(snapshot) ? "no" : json_array_size(problems) ? "partly" : "yes";
    json_t *source = json_pack("{s:o, s:s, s:s, s:b, s:o, s:o}", "name",
                               json_printable(collector->name), "about", collector->about, "works",
                               works, "in_jobs", !setting || setting->enabled, "found",
                               list_found(snapshot, patient > 0), "problems", problems);
    look_free(&look);
    end_patient(patient);
    return source;
}

static json_t *examine_gnuplot(void)
{
    bool is_there = file_is_on_path("gnuplot");
    json_t *problems = is_there ? json_array()
                                : json_pack("[{s:[], s:s, s:s}]", "metrics", "reason",
                                            "it is in no folder of PATH", "remedy",
                                            "install gnuplot, or load its module");
    return json_pack("{s:s, s:s, s:s, s:n, s:[], s:o}", "name", "gnuplot", "about",
                     "graphs as PNG, PDF and SVG", "works", is_there ? "yes" : "no", "in_jobs",
                     "found", "problems", problems);
}

static json_t *examine_all(const char *root, const struct collector_settings *for_jobs)
{
    json_t *sources = json_array();
    collector_set collectors = collector_table(for_jobs);
    EACH (collector, collectors)
        if (!*root || !collector->is_of_job)
            json_array_append_new(sources, examine(collector, root, for_jobs));
    free(collectors.items);
    pid_t patient = *root ? -1 : start_patient();
    if (patient > 0)
        doctor_examine_stacks(sources, patient);
    end_patient(patient);
    json_array_append_new(sources, examine_gnuplot());
    return json_pack("{s:o}", "sources", sources);
}

static struct {
    bool as_json;
    const char *root, *config;
} given;

static const struct cli_option options[] = {
    {OPTION_JSON(&given.as_json)},
    {OPTION_ROOT(&given.root)},
    {OPTION_CONFIG(&given.config, "collectors.yaml")},
    {0},
};

static int check_sources(struct operands none)
{
    (void)none;
    const char *root = cli_check_root(given.root);
    struct collector_settings for_jobs;
    struct error why;
    if (!collectors_load(&for_jobs, COLLECT_FOR_JOB, given.config, &why))
        cli_fail(&why);
    json_t *checkup = examine_all(root, &for_jobs);
    cli_print(checkup, given.as_json ? NULL : checkup_text_write);
    json_decref(checkup);
    collectors_free(&for_jobs);
    return EXIT_SUCCESS;
}

const struct cli_command doctor_command = {
    .usage = "[OPTION]...",
    .about = "Tries each source of metrics as you, here. For any that fails, says why, and what an "
             "administrator would change. Run it inside a job to see what the job gets.",
    .options = options,
    .run = check_sources,
};
