#include "cluster/alert/survey.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/humanize.h"
#include "insight/gpu_faults.h"

/* A host that has been silent for so long is taken to be retired. */
#define RETIRED_S (7 * 86400.0)
/* Fewer hosts than this can well fail together by themselves. */
#define FEWEST_OF_A_FLEET 3
/* A little less than the time after which a silent job no longer counts as running. */
#define QUIET_S 240
/* Agents flush at different times, and pause for up to 90 s after a failure. */
#define SPREAD_OF_AGENTS_S 150

static void add_problem_of_store(struct survey *out, struct problem problem)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    problem.host = pool_string(&out->problems.pool, *name ? name : "localhost");
    *ARRAY_ADD(out->problems.list) = problem;
}

static void note_failure(struct survey *out, const struct error *why)
{
    if (!out->has_failed)
        out->why = *why;
    out->has_failed = true;
}

static void add_silent_host(struct survey *out, const struct listed_agent *agent, double now)
{
    struct pool *pool = &out->problems.pool;
    double last = (double)agent->last_s;
    *ARRAY_ADD(out->problems.list) = (struct problem){
        "host-silent",
        "A host has fallen silent",
        pool_format(pool, "Its agent's last sample is from %s, which is %s ago.",
                    humanize_time(last, "%Y-%m-%d %H:%M:%S %Z").text,
                    humanize_duration(round(now - last)).text),
        "Check that the node is up and that its clock is right. If so, see whether its agent runs "
        "and reaches the store: systemctl status jobvitals-agent.",
        pool_string(pool, agent->host),
        .since = last};
}

static void add_silent_store(struct survey *out, const struct surveyor *surveyor, size_t hosts,
                             double newest, double now)
{
    add_problem_of_store(
        out, (struct problem){
                 STORE_SILENT_ID, "All hosts have fallen silent",
                 pool_format(
                     &out->problems.pool, "For %s, %s has had no sample from any of its %zu hosts.",
                     humanize_duration(round(now - newest)).text, surveyor->source->name, hosts),
                 "Check that the cluster is up, that the store has room and takes the agents' "
                 "data, and that this machine's clock is right. An agent's log says what fails.",
                 .since = newest});
}

/* A host is silent only if the store has had later news of others. When all fall silent together,
 * or while they catch up after that, the cause is most likely the store. */
static void judge_silence(struct survey *out, struct surveyor *surveyor,
                          const struct source_listing *listing, double now)
{
    double after_s = surveyor->after_s, newest = 0;
    double retired = now - after_s - RETIRED_S, quiet = now - fmin(after_s, QUIET_S);
    size_t hosts = 0;
    EACH (agent, listing->agents) {
        hosts += (double)agent->last_s >= retired;
        newest = fmax(newest, (double)agent->last_s);
    }
    bool is_fleet = hosts >= FEWEST_OF_A_FLEET;
    double catch_up_s = fmin(after_s, SPREAD_OF_AGENTS_S);
    bool is_catching_up = now - surveyor->blind_time < catch_up_s;
    if (is_fleet && newest < quiet)
        surveyor->blind_time = now;
    out->is_all_silent = is_fleet && now - newest >= after_s;
    if (out->is_all_silent && now - surveyor->unreadable_time >= catch_up_s)
        add_silent_store(out, surveyor, hosts, newest, now);
    EACH (agent, listing->agents) {
        double last = (double)agent->last_s;
        if (last < retired || last > quiet || string_list_has(&listing->unread_hosts, agent->host))
            continue;
        bool fell_with_all = is_fleet && newest - last < fmin(after_s / 2, SPREAD_OF_AGENTS_S);
        bool is_unknown = fell_with_all || is_catching_up;
        char *name = text_make_printable(alloc_string(agent->host));
        if (is_unknown)
            *ARRAY_ADD(out->unknown_hosts) = name;
        else
            *ARRAY_ADD(out->quiet_hosts) = name;
        if (!is_unknown && now - last >= after_s)
            add_silent_host(out, agent, now);
    }
}

static void judge_listing(struct survey *out, struct surveyor *surveyor,
                          const struct source_listing *listing, double now)
{
    struct problem_times times = {now, surveyor->after_s};
    struct error why;
    EACH (host, listing->unread_hosts) {
        *ARRAY_ADD(out->unknown_hosts) = alloc_string(*host);
        note_failure(out, &listing->unread);
    }
    judge_silence(out, surveyor, listing, now);
    if (!running_jobs_judge(&surveyor->jobs, surveyor->source, listing, surveyor->thresholds, times,
                            &out->problems, &out->unknown_jobs, &why))
        note_failure(out, &why);
    out->lacks_gpu_faults = !gpu_faults_find(&out->problems, &out->hosts_losing_gpus,
                                             surveyor->source->store, times, &why);
    if (out->lacks_gpu_faults)
        note_failure(out, &why);
}

static void judge_failure(struct survey *out, struct surveyor *surveyor, double now)
{
    if (!out->has_failed || surveyor->failing_since == 0)
        surveyor->failing_since = out->has_failed ? now : 0;
    if (!out->has_failed || now - surveyor->failing_since < surveyor->after_s)
        return;
    add_problem_of_store(
        out,
        (struct problem){STORE_UNREADABLE_ID, "The store cannot be read",
                         pool_format(&out->problems.pool, "For %s: %s",
                                     humanize_duration(round(now - surveyor->failing_since)).text,
                                     out->why.text),
                         "Restore the store, or this service's access to it. Until then, "
                         "alerts about what cannot be read are neither raised nor resolved.",
                         .since = surveyor->failing_since});
}

void survey_make(struct survey *out, struct surveyor *surveyor, double now,
                 struct earlier_alerts earlier)
{
    *out = (struct survey){0};
    struct alert_source *source = surveyor->source;
    struct source_listing listing = {0};
    if (earlier.has_one_of_store && surveyor->blind_time == 0)
        surveyor->blind_time = now;
    bool is_read = source->list(source, (int64_t)now, &listing, &out->why);
    /* A mount point without its file system looks like this. */
    if (is_read && listing.is_empty && earlier.has_any && !listing.unread_hosts.count)
        is_read = error_set(&out->why, "%s holds no recordings any more", source->name);
    out->has_failed = !is_read;
    out->knows_nothing = !is_read || listing.is_empty;
    if (is_read)
        judge_listing(out, surveyor, &listing, now);
    else
        surveyor->blind_time = surveyor->unreadable_time = now;
    judge_failure(out, surveyor, now);
    source_listing_free(&listing);
}

bool survey_rules_out(const struct survey *survey, const char *id, const char *host,
                      const char *job)
{
    if (strcmp(id, STORE_UNREADABLE_ID) == 0)
        return !survey->has_failed;
    if (survey->knows_nothing)
        return false;
    if (strcmp(id, STORE_SILENT_ID) == 0)
        return !survey->is_all_silent;
    if (string_list_has(&survey->unknown_hosts, host))
        return false;
    if (job)
        return !string_list_has(&survey->unknown_jobs, job);
    if (strcmp(id, GPU_LOST_ID) == 0 && string_list_has(&survey->hosts_losing_gpus, host))
        return false;
    bool is_gpu_fault = strcmp(id, GPU_LOST_ID) == 0 || strcmp(id, GPU_ECC_ID) == 0;
    return !is_gpu_fault ||
           !(survey->lacks_gpu_faults || string_list_has(&survey->quiet_hosts, host));
}

void survey_free(struct survey *survey)
{
    problems_free(&survey->problems);
    string_list_free(&survey->unknown_hosts);
    string_list_free(&survey->unknown_jobs);
    string_list_free(&survey->quiet_hosts);
    string_list_free(&survey->hosts_losing_gpus);
}
