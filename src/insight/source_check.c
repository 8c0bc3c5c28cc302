#include "insight/source_check.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/number.h"
#include "collect/spin/spin.h"
#include "collect/table.h"
#include "collect/waits/time_split.h"
#include "profile/python/access_error.h"
#include "profile/stack_channel.h"
#include "query/one_shot.h"
#include "recording/reasons.h"

/* Larger than most caches, so that every counter has something to count. */
#define TEST_JOB_BYTES ((size_t)(64 * MIB))
#define TEST_JOB_STRIDE 4160

/* A busy child, for the sources that measure a job. */
static pid_t start_test_job(void)
{
    pid_t parent = getpid(), pid = fork();
    if (pid != 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    volatile char *memory = alloc_zeroed(TEST_JOB_BYTES, 1);
    while (getppid() == parent)
        for (size_t at = 0; at < TEST_JOB_BYTES; at += TEST_JOB_STRIDE)
            memory[at]++;
    _exit(EXIT_SUCCESS);
}

static void end_test_job(pid_t job)
{
    if (job > 0 && kill(job, SIGKILL) == 0)
        waitpid(job, NULL, 0);
}

static char *printable(const char *text)
{
    return text_make_printable(alloc_string(text));
}

static struct source_problem *add_problem(struct source_check *check, const char *reason,
                                          const char *remedy)
{
    EACH (problem, check->problems)
        if (strcmp(problem->reason, reason) == 0)
            return problem;
    struct source_problem *problem = ARRAY_ADD(check->problems);
    problem->reason = printable(reason);
    problem->remedy = remedy ? printable(remedy) : NULL;
    return problem;
}

/* `failure` is NULL if it works. */
static struct source_check new_check(const char *name, const char *about,
                                     const struct error *failure)
{
    struct source_check check = {printable(name), printable(about),
                                 .works = failure ? WORKS_NO : WORKS_YES};
    if (failure)
        add_problem(&check, failure->text, failure->remedy);
    return check;
}

static void list_gpus(string_list *found, const struct snapshot *snapshot, bool has_job)
{
    const json_t *gpu;
    size_t index;
    json_array_foreach (json_object_get(snapshot->meta, "gpus"), index, gpu) {
        const char *uuid = json_string_at(gpu, "uuid"), *name = json_string_at(gpu, "name");
        size_t up = snapshot_find(snapshot, 0, METRIC_GPU_UP, LABELS("uuid", uuid));
        bool answers = up != SIZE_MAX && series_value(&snapshot->series.items[up]) == 1;
        bool is_others = has_job && json_is_null(json_object_get(gpu, "job_position"));
        if (name)
            *ARRAY_ADD(*found) =
                alloc_format("GPU %.0f, %s, %s%s%s", json_number_at(gpu, "index"), name, uuid,
                             is_others ? ", not this job's" : "", answers ? "" : ", LOST OR HUNG");
    }
}

static void list_methods(string_list *found, const json_t *meta)
{
    const char *level, *formulas = json_string_at(meta, "counter_formulas");
    json_t *described;
    json_object_foreach (json_object_get(meta, "levels"), level, described) {
        const char *cpu = json_string_at(described, "cpu_source");
        const char *memory = json_string_at(described, "memory_source");
        if (cpu && memory)
            *ARRAY_ADD(*found) = alloc_format(
                "the %s level: CPU time from its %s, memory from its %s", level, cpu, memory);
    }
    if (formulas)
        *ARRAY_ADD(*found) = alloc_format("the events of %s CPUs", formulas);
}

static void list_problems(struct source_check *check, const json_t *meta)
{
    reason_list reasons = reasons_list(meta, REASONS_UNAVAILABLE);
    EACH (metric, reasons) {
        const char *remedy = json_string_at(json_object_get(meta, "remedies"), metric->name);
        struct source_problem *problem = add_problem(check, reason_text(metric->reason), remedy);
        *ARRAY_ADD(problem->metrics) = printable(metric->name);
    }
    free(reasons.items);
}

static bool has_values(const struct snapshot *snapshot)
{
    return ARRAY_FIND(one, snapshot->series, one->present && metric_is_measurement(one->metric));
}

static struct source_check check_collector(const struct collector *collector, const char *root,
                                           const struct collector_settings *for_jobs)
{
    struct one_shot shot;
    one_shot_init(&shot, root, collector->setting ? *for_jobs : (struct collector_settings){0});
    shot.setup.only = collector->name;
    bool has_gpus = collector->name_parts && !*root;
    pid_t job = collector->is_of_job || has_gpus || collector->setting ? start_test_job() : -1;
    if (job > 0) {
        shot.setup.job.mode = JOB_ATTACHED;
        shot.setup.job.root = job;
    }
    const struct snapshot *snapshot = one_shot_take(&shot);
    const struct collector_setting *setting = collectors_find(for_jobs, collector->name);
    struct source_check check = new_check(collector->name, collector->about, NULL);
    list_gpus(&check.found, snapshot, job > 0);
    list_methods(&check.found, snapshot->meta);
    list_problems(&check, snapshot->meta);
    check.works = !has_values(snapshot)  ? WORKS_NO
                  : check.problems.count ? WORKS_PARTLY
                                         : WORKS_YES;
    check.is_collector = true;
    check.is_on_in_jobs = !setting || setting->enabled;
    one_shot_free(&shot);
    end_test_job(job);
    return check;
}

/* The job is a fork of ours, so it has what we have at the same address. */
static bool can_read_memory(pid_t job, struct error *why)
{
    static char original;
    char copy;
    struct iovec local = {&copy, 1}, remote = {&original, 1};
    if (process_vm_readv(job, &local, 1, &remote, 1, 0) == 1)
        return true;
    py_explain_access_error("", job, errno, why);
    return false;
}

static void check_stacks(source_check_list *checks, pid_t job)
{
    struct error why = {0};
    bool uses_ptrace;
    struct source_check native =
        new_check(stack_source_key(SOURCE_NATIVE), "--profile of compiled code",
                  native_process_probe(job, &uses_ptrace, &why) ? NULL : &why);
    if (uses_ptrace)
        *ARRAY_ADD(native.found) = alloc_format("through ptrace, since %s", why.text);
    *ARRAY_ADD(*checks) = native;
    struct source_check python =
        new_check(stack_source_key(SOURCE_PYTHON), "--profile of CPython 3.9 to 3.15",
                  can_read_memory(job, &why) ? NULL : &why);
    int64_t scope = 0;
    if (file_read_integer(&scope, "/proc/sys/kernel/yama/ptrace_scope") && scope == 1)
        *ARRAY_ADD(python.found) = alloc_string("kernel.yama.ptrace_scope is 1, so they work under "
                                                "`run` and in notebooks, but not under `record`");
    *ARRAY_ADD(*checks) = python;
}

/* A part of the job's collector that has a setting of its own. */
static struct source_check check_part(const char *name, const char *about,
                                      bool (*probe)(struct error *why),
                                      const struct collector_settings *for_jobs)
{
    struct error why = {0};
    struct source_check check = new_check(name, about, probe(&why) ? NULL : &why);
    check.is_collector = true;
    check.is_on_in_jobs = collectors_find(for_jobs, name)->enabled;
    return check;
}

source_check_list source_check_all(const char *root, const struct collector_settings *for_jobs)
{
    source_check_list checks = {0};
    collector_set collectors = collector_table(for_jobs);
    EACH (collector, collectors)
        if (!*root || !collector->is_of_job)
            *ARRAY_ADD(checks) = check_collector(collector, root, for_jobs);
    free(collectors.items);
    if (!*root) {
        *ARRAY_ADD(checks) = check_part(THREADS_COLLECTOR, "what a job's threads wait for",
                                        time_splitter_probe, for_jobs);
        *ARRAY_ADD(checks) = check_part(SPIN_COLLECTOR, "a job's time in MPI's or OpenMP's waits",
                                        spin_probe, for_jobs);
    }
    pid_t job = *root ? -1 : start_test_job();
    if (job > 0)
        check_stacks(&checks, job);
    end_test_job(job);
    struct error no_gnuplot = {.text = "it is in no folder of PATH",
                               .remedy = "install gnuplot, or load its module"};
    char *gnuplot = installation_find_gnuplot();
    *ARRAY_ADD(checks) =
        new_check("gnuplot", "graphs as PNG, PDF and SVG", gnuplot ? NULL : &no_gnuplot);
    free(gnuplot);
    return checks;
}

void source_checks_free(source_check_list *checks)
{
    EACH (check, *checks) {
        EACH (problem, check->problems) {
            string_list_free(&problem->metrics);
            free(problem->reason);
            free(problem->remedy);
        }
        free(check->problems.items);
        string_list_free(&check->found);
        free(check->name);
        free(check->about);
    }
    free(checks->items);
}
