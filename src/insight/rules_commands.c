/* The rule about a job's short-lived processes. */
#include "insight/rule.h"
#include "metric/storage_waits.h"

#define FEWEST_PROCESSES 20
/* Processes that all live at once are a pool, however little each does. */
#define FEWEST_IN_TURN 5
#define CHILDREN_PER_PARENT 5
/* What a start costs the parent: usually, and at most where the kernel's time suggests more. */
#define USUAL_FORK_S 0.0015
#define LONGEST_FORK_S 0.02
/* Starting a program is work for the kernel too, in every language. */
#define KERNEL_AT_LEAST 0.12
/* The kernel tells its own time by its ticks. A process that meets none seems to have had none. */
#define SHORTEST_TOLD_S 0.004
/* A program with many libraries takes this much longer to start, and much of that in the kernel. */
#define LOADING_RATIO 4
#define KERNEL_OF_LOADING 0.4
/* The same for a script that imports large packages, which it reads. */
#define IMPORTING_RATIO 5
#define LONGEST_START_S 0.125
#define KERNEL_OF_IMPORTING 0.14
#define BYTES_OF_IMPORTING MIB
#define COMMANDS_NAMED 3

/* About the CPU time that each takes to start and to end, with a few of its usual modules. */
static const struct {
    const char *interpreter;
    double seconds;
} starts[] = {{"perl", 0.005}, {"python", 0.025}, {"ruby", 0.05}, {"node", 0.05},
              {"java", 0.08},  {"R", 0.08},       {"julia", 0.08}};

/* The share of the CPU time that was in the kernel, and that reading and writing do not explain. */
static double loading_share(const struct judged_job *job)
{
    const struct figures *used = &job->usage->judged;
    double small_calls_s = 0;
    EACH (part, job->parts)
        EACH (row, (*part)->signals)
            if (row->delay_small_calls > 0)
                small_calls_s +=
                    fminf(row->delay_small_calls, row->split_system) * (row->end_s - row->begin_s);
    double copying_s = (used->io_read_call_bytes + used->io_write_call_bytes) * SECONDS_OF_BYTE;
    return (used->cpu_system_seconds - fmax(small_calls_s, copying_s)) / used->cpu_seconds;
}

static double start_seconds(const struct judged_job *job, const struct command_usage *command,
                            double loading)
{
    bool imports = loading >= KERNEL_OF_IMPORTING &&
                   job->usage->judged.io_read_call_bytes >= BYTES_OF_IMPORTING * command->count;
    for (size_t i = 0; command->interpreter && i < COUNT_OF(starts); i++)
        if (strcmp(starts[i].interpreter, command->interpreter) == 0)
            return fmin((imports ? IMPORTING_RATIO : 1) * starts[i].seconds, LONGEST_START_S);
    return (loading >= KERNEL_OF_LOADING ? LOADING_RATIO : 1) * rule_threshold(job, "start_ms") /
           1e3;
}

/* The caller frees `items`. */
static command_usage_list list_brief(const struct judged_job *job)
{
    command_usage_list brief = {0};
    double loading = loading_share(job);
    EACH (command, job->usage->judged.commands)
        if (command->count >= fmax(FEWEST_PROCESSES, FEWEST_IN_TURN * command->processes_peak) &&
            command->cpu_seconds <= 2 * start_seconds(job, command, loading) * command->count)
            *ARRAY_ADD(brief) = *command;
    return brief;
}

static int by_falling_cpu(const void *left, const void *right)
{
    const struct command_usage *a = left, *b = right;
    int order = COMPARE(b->cpu_seconds, a->cpu_seconds);
    return order ? order : strcmp(a->name, b->name);
}

/* The part of a command's time that falls into another's. */
static double overlap(const struct command_usage *command, const struct command_usage *stage)
{
    double common_s = fmin(command->to_seconds, stage->to_seconds) -
                      fmax(command->from_seconds, stage->from_seconds);
    return common_s > 0 ? common_s / (command->to_seconds - command->from_seconds) : 0;
}

/* What happened while the costliest of the brief commands ran. */
struct churn {
    double processes, brief_cpu_s, starting_cpu_s, all_cpu_s;
};

static struct churn measure_churn(const struct figures *used, command_usage_list brief)
{
    struct churn churn = {0};
    double parents_cpu_s = 0;
    EACH (command, brief) {
        churn.processes += command->count * overlap(command, brief.items);
        churn.brief_cpu_s += command->cpu_seconds * overlap(command, brief.items);
    }
    EACH (command, used->commands) {
        double cpu_s = fmax(command->cpu_seconds, 0) * overlap(command, brief.items);
        churn.all_cpu_s += cpu_s;
        /* A shell's subshells have its name. */
        bool is_shell = command->interpreter && strcmp(command->interpreter, "shell") == 0;
        if (command->count * CHILDREN_PER_PARENT < churn.processes || is_shell)
            parents_cpu_s += cpu_s;
    }
    double kernel_s = used->cpu_system_seconds * churn.all_cpu_s / used->cpu_seconds;
    double forks_s = fmin(fmax(kernel_s - churn.brief_cpu_s / 2, USUAL_FORK_S * churn.processes),
                          LONGEST_FORK_S * churn.processes);
    churn.starting_cpu_s = fmin(churn.brief_cpu_s + fmin(parents_cpu_s, forks_s), churn.all_cpu_s);
    return churn;
}

static void describe(command_usage_list brief, const struct churn *churn, double length_s,
                     struct finding *out)
{
    buffer_printf(&out->evidence,
                  "It started about %.0f processes a second, which used %s ms each: ",
                  churn->processes / length_s,
                  humanize_number(1e3 * churn->starting_cpu_s / churn->processes, 1).text);
    for (size_t i = 0; i < brief.count && i < COMMANDS_NAMED; i++)
        buffer_printf(&out->evidence, "%s%s (%.0f times)", i ? ", " : "", brief.items[i].name,
                      brief.items[i].count);
    buffer_printf(&out->evidence, "%s. Most of that is the cost of starting them.",
                  brief.count > COMMANDS_NAMED ? " and others" : "");
    const char *interpreter = brief.items[0].interpreter;
    if (interpreter && strcmp(interpreter, "shell") != 0)
        buffer_printf(&out->advice,
                      "Start %s once, and loop over the items inside it, or hand them to a pool of "
                      "workers that stay.",
                      brief.items[0].name);
    else
        buffer_printf(
            &out->advice,
            "Start a program once for all the items, not once for each: pipe the whole "
            "input through it, pass it many arguments (xargs, find -exec {} +), or use "
            "the language's own functions, such as the shell's ${name%%.*} and $((n + 1)).");
}

/* The time that other work took from the nodes while the command ran. */
static double taken_seconds(const struct judged_job *job, const struct command_usage *stage)
{
    double taken_s = 0;
    EACH (part, job->parts) {
        double offset_s = (*part)->usage.total.start_time - job->usage->judged.start_time;
        EACH (row, (*part)->signals) {
            double span_s = fmin(row->end_s + offset_s, stage->to_seconds) -
                            fmax(row->begin_s + offset_s, stage->from_seconds);
            if (span_s > 0 && row->split_core_taken > 0)
                taken_s += span_s * fminf(row->split_core_taken, 1);
        }
    }
    return taken_s;
}

static bool judge(const struct judged_job *job, command_usage_list brief, struct finding *out)
{
    const struct figures *used = &job->usage->judged;
    struct churn churn = measure_churn(used, brief);
    double length_s = brief.items[0].to_seconds - brief.items[0].from_seconds;
    /* A loop that mostly sleeps would be no faster, but one that waits for cores would. */
    double own_s = length_s * (double)job->parts.count - taken_seconds(job, brief.items);
    double stage_share = churn.starting_cpu_s / fmax(churn.all_cpu_s, own_s);
    double share = stage_share * length_s / used->running_seconds;
    if (!(stage_share >= rule_threshold(job, "starting_ratio") &&
          share >= rule_threshold(job, "time_ratio") * (1 - job->cured_share) &&
          (used->cpu_system_seconds >= KERNEL_AT_LEAST * churn.starting_cpu_s ||
           churn.brief_cpu_s <= SHORTEST_TOLD_S * churn.processes)))
        return false;
    out->from_s = to_microseconds(used->start_time - job->start_time + brief.items[0].from_seconds);
    out->to_s = to_microseconds(out->from_s + length_s);
    out->strength = share;
    rule_set_cost(out, share);
    describe(brief, &churn, length_s, out);
    return true;
}

bool rule_process_churn(const struct judged_job *job, const struct job_part *part,
                        struct finding *out)
{
    (void)part;
    command_usage_list brief = list_brief(job);
    ARRAY_SORT(brief, by_falling_cpu);
    bool is_found = brief.count && judge(job, brief, out);
    free(brief.items);
    return is_found;
}
