#include "render/job_json.h"

#include <string.h>
#include <time.h>

#include "base/intern.h"
#include "job/time_split.h"
#include "job/users.h"
#include "metric/share_styles.h"
#include "scheduler/metadata.h"

void job_json_put_figures(json_t *out, const struct figures *figures, unsigned flags)
{
    for (enum figure_id id = 0; id < FIGURES; id++)
        if (figure_table[id].flags & flags)
            json_put_number(out, figure_table[id].key, figures->values[id]);
}

void job_json_put_lower_bounds(json_t *out, const struct figures *figures, unsigned flags)
{
    reasons_copy(out, NULL, REASONS_LOWER_BOUNDS);
    for (enum figure_id id = 0; id < FIGURES; id++)
        if (figure_table[id].flags & flags && figures_lower_bound(figures, id).code)
            reasons_set(out, REASONS_LOWER_BOUNDS, figure_table[id].key,
                        figures_lower_bound(figures, id));
    if (figure_table[FIGURE_waste].flags & flags)
        json_object_set_new(out, "waste_is_upper_bound",
                            json_boolean(figures_may_overstate_idle(figures)));
}

void job_json_put_sources(json_t *out, const struct figures *figures)
{
    json_put_string(out, "cpu_limit_source", figures->cpu_limit_source);
    json_put_string(out, "memory_limit_source", figures->memory_limit_source);
    if (figures->level == LEVEL_ID_NODE)
        return;
    json_put_string(out, "cpu_source", figures->cpu_source);
    json_put_string(out, "memory_source", figures->memory_source);
}

json_t *job_json_time_split(const struct figures *figures)
{
    struct time_split split = time_split_of(figures);
    json_t *out = split.is_known ? json_object() : json_null();
    for (enum time_share share = 0; split.is_known && share < SHARE_COUNT; share++)
        json_put_number(out, time_share_names[share], split.of[share]);
    return out;
}

json_t *job_json_share_styles(void)
{
    json_t *styles = json_array();
    for (enum time_share share = 0; share < SHARE_COUNT; share++)
        json_array_append_new(
            styles, json_pack("{s:s, s:s, s:s, s:s#}", "key", time_share_names[share], "label",
                              share_styles[share].label, "color", share_styles[share].color, "sign",
                              &share_styles[share].sign, 1));
    return styles;
}

void job_json_put_identity(json_t *out, const struct job_identity *identity)
{
    json_put_string(out, "command", identity->command);
    json_put_string(out, "host", identity->host);
    json_put_string(out, "node", identity->node);
    json_put_string(out, "mode", identity->mode);
    json_put_string(out, "user", identity->user);
    const struct scheduler *scheduler = identity->scheduled.scheduler;
    json_put_string(out, "scheduler", scheduler ? scheduler->key : NULL);
    json_object_set_new(out, "slurm", json_null());
    if (scheduler)
        json_object_set_new(out, scheduler->key, scheduled_job_to_json(&identity->scheduled));
}

json_t *job_json_command(const struct command_usage *command)
{
    json_t *out = json_pack("{s:o, s:o}", "name", json_printable(command->name), "interpreter",
                            json_printable(command->interpreter));
#define X(key) json_put_number(out, #key, command->key);
    COMMAND_FIGURES(X)
#undef X
    return out;
}

static json_t *describe_rank(const struct rank_usage *rank)
{
    return json_pack("{s:I, s:o, s:o, s:o, s:o}", "rank", (json_int_t)rank->rank, "node",
                     json_printable(rank->node), "cpu_seconds", json_measure(rank->cpu_seconds),
                     "memory_peak_bytes", json_measure(rank->memory_peak_bytes), "wait_ratio",
                     json_measure(rank_wait_ratio(rank)));
}

/* The tasks of `run srun ...` are only in the level that is judged. */
void job_json_put_commands_and_ranks(json_t *out, const struct job_usage *usage)
{
    const struct figures *used = &usage->judged;
    bool are_known = commands_have_times(used->commands);
    json_t *commands = are_known ? json_array() : json_null();
    json_t *ranks = are_known || used->ranks.count ? json_array() : json_null();
    command_usage_list in_order = commands_in_order(used->commands);
    for (size_t i = 0; are_known && i < in_order.count; i++)
        json_array_append_new(commands, job_json_command(&in_order.items[i]));
    free(in_order.items);
    EACH (rank, used->ranks)
        json_array_append_new(ranks, describe_rank(rank));
    json_object_set_new(out, "commands", commands);
    json_object_set_new(out, "ranks", ranks);
}

json_t *job_json_gpu(const struct gpu_usage *gpu)
{
    json_t *throttling = json_object();
    for (const struct throttle_share *each = gpu->throttling; each->reason; each++)
        json_put_number(throttling, each->reason, each->share);
    json_t *out = json_pack("{s:o, s:o, s:o, s:o, s:o, s:b, s:b, s:b, s:o}", "node",
                            json_printable(gpu->node), "index", json_measure(gpu->index), "uuid",
                            json_printable(gpu->uuid), "name", json_printable(gpu->name), "vendor",
                            json_printable(gpu->vendor), "is_instance", gpu->is_instance,
                            "was_lost", gpu->was_lost, "energy_is_estimate",
                            gpu->energy_is_estimate, "throttle_reasons", throttling);
    for (size_t id = 0; id < GPU_FIGURE_COUNT; id++)
        json_put_number(out, gpu_figure_keys[id], gpu->values[id]);
    return out;
}

json_t *job_json_finding(const struct finding *finding)
{
    json_t *hosts = json_array();
    struct intern seen = {0};
    EACH (part, finding->parts)
        if (intern_add(&seen, (*part)->node, strlen((*part)->node)) == json_array_size(hosts))
            json_array_append_new(hosts, json_printable((*part)->node));
    intern_free(&seen);
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:o, s:o, s:s, s:o, s:o, s:b}", "id", finding->id,
                     "severity", finding->is_note ? "note" : "problem", "title", finding->title,
                     "evidence", json_printable(finding->evidence.bytes), "advice",
                     json_printable(finding->advice.bytes), "from_seconds",
                     json_measure(finding->from_s), "to_seconds", json_measure(finding->to_s),
                     "panel", finding->panel, "hosts", hosts, "speedup",
                     json_measure(finding->speedup), "speedup_is_floor", finding->speedup_is_floor);
}

json_t *job_json_hosts(const struct job *job)
{
    json_t *hosts = json_array();
    EACH (node, job->nodes)
        json_array_append_new(hosts, json_printable(*node));
    return hosts;
}

/* It takes the value over. */
static void add_unless_listed(json_t *list, json_t *value)
{
    bool is_new = true;
    for (size_t i = 0; is_new && i < json_array_size(list); i++)
        is_new = !json_equal(value, json_array_get(list, i));
    if (is_new)
        json_array_append(list, value);
    json_decref(value);
}

static json_t *list_users(const struct job *job)
{
    json_t *out = json_array();
    job_user_list users = job_users(job);
    EACH (user, users)
        json_array_append_new(out, json_printable(*user));
    free(users.items);
    return out;
}

/* Of all its nodes and attempts together; null if one is unknown. */
static json_t *list_gpu_indices(const struct job *job)
{
    json_t *indices = json_array();
    EACH (attempt, job->attempts) {
        EACH (gpu, attempt->usage.gpus) {
            if (isnan(gpu->index)) {
                json_decref(indices);
                return json_null();
            }
            add_unless_listed(indices, json_measure(gpu->index));
        }
    }
    return indices;
}

json_t *job_json_listing(job_file_list files, const json_t *thresholds, json_t *details)
{
    struct job_set set;
    job_set_of_one(&set, files);
    const struct job *job = set.jobs.items;
    const struct job_usage *usage = &job->usage;
    struct assessment assessment;
    assessment_make(&assessment, &set, thresholds);
    json_t *out = json_object(), *findings = json_array();
    json_put_string(out, "job", job->identity.id);
    json_put_string(out, "label", job_label(job));
    const char *array = job->identity.scheduled.array_id;
    json_put_string(out, "array", *array ? array : NULL);
    json_t *users = list_users(job);
    json_put_string(out, "user",
                    json_array_size(users) == 1 ? json_string_value(json_array_get(users, 0))
                    : job->identity.user        ? job->identity.user
                                                : "");
    json_object_set_new(out, "users", users);
    json_put_string(out, "name", job->identity.name ? job->identity.name : "");
    json_object_set_new(out, "hosts", job_json_hosts(job));
    json_put_number(out, "attempts", (double)job->attempts.count);
    json_put_number(out, "start", usage->total.start_time);
    json_put_number(out, "last", figures_end_time(&usage->total));
    json_put_string(out, "state", usage->outcome.has_ended ? "ended" : "unknown");
    const struct job_record *record = &job->identity.scheduled.record;
    json_put_string(out, "scheduler_state", job_state_names[record->state]);
    json_put_string(out, "account", *record->account ? record->account : NULL);
    json_put_string(out, "partition", *record->partition ? record->partition : NULL);
    json_put_number(out, "queued_seconds", job_record_queued_s(record));
    json_object_set_new(out, "stops_early", json_boolean(usage->total.stops_early));
    json_put_number(out, "running_until", usage->outcome.running_until_s);
    json_put_number(out, "exit_code", usage->outcome.exit_code);
    json_put_string(out, "gpu_name", usage->gpus.count ? usage->gpus.items[0].name : NULL);
    json_object_set_new(out, "gpu_indices", list_gpu_indices(job));
    job_json_put_figures(out, &usage->total, IN_LIST);
    job_json_put_lower_bounds(out, &usage->total, IN_JOB | IN_LEVEL);
    json_object_set_new(out, "time_split", job_json_time_split(&usage->judged));
    json_put_number(out, "granted_core_seconds", usage->total.granted_core_seconds);
    json_put_number(out, "memory_efficiency", usage->total.memory_efficiency);
    json_put_number(out, "network_received_bytes", usage->total.network_received_bytes);
    json_put_number(out, "network_sent_bytes", usage->total.network_sent_bytes);
    EACH (finding, assessment.findings)
        json_array_append_new(findings, job_json_finding(finding));
    json_object_set_new(out, "findings", findings);
    if (details)
        job_json_put_commands_and_ranks(details, usage);
    assessment_free(&assessment);
    job_set_free(&set);
    return out;
}

void job_json_set_present_state(json_t *listing)
{
    if ((double)time(NULL) < json_number_at(listing, "running_until"))
        json_put_string(listing, "state", "running");
    json_object_del(listing, "running_until");
}

json_t *job_json_of_stored_listing(struct text stored, struct text details)
{
    json_t *listing = json_loadb(stored.start, stored.length, 0, NULL);
    job_json_set_present_state(listing);
    json_object_update_new(listing, json_loadb(details.start, details.length, 0, NULL));
    return listing;
}
