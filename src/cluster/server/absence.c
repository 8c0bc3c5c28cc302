#include "cluster/server/absence.h"

#include <string.h>

#include "metric/derived.h"

enum cause {
    NO_PERMISSION,
    NOT_COLLECTED,
    NO_HARDWARE,
    FAILED,
    NO_DATA,
};

static const struct {
    const char *key, *title;
    /* What a collector's reason says, since recordings hold only its text. The first match wins. */
    const char *signs[16];
} causes[] = {
    [NO_PERMISSION] = {"no_permission",
                       "No permission",
                       {"permission", "not permitted", "forbids", "only root", "closed to you",
                        "blocked by", "perf_event_paranoid", "CAP_"}},
    [NOT_COLLECTED] = {"not_collected",
                       "Not collected",
                       {METRIC_TURNED_OFF, METRIC_COUNTERS_ARE_OFF, "turned off"}},
    [NO_HARDWARE] = {"no_hardware",
                     "No such hardware",
                     {METRIC_NO_NVIDIA, "has no GPU", "offers no", "lists no", "is listed",
                      "there is no", "not in use", "is mounted", "no cpufreq", "only Hopper",
                      "not supported", "does not offer", "gives no"}},
    [FAILED] = {"failed", "Cannot be measured", {NULL}},
    [NO_DATA] = {"no_data", "No data in this range", {NULL}},
};

/* A collector that gives nothing leaves its reason under a few of its metrics only. */
static const struct {
    const char *prefix;
    enum metric_id headline;
} families[] = {
    {"node_cpu_scaling_", METRIC_CPU_FREQUENCY},
    {"node_cpu_frequency_", METRIC_CPU_FREQUENCY},
    {"node_cpu_core_throttles", METRIC_CPU_FREQUENCY},
    {"node_cpu_package_throttles", METRIC_CPU_FREQUENCY},
    {"node_disk_", METRIC_DISK_READ_BYTES},
    {"node_filesystem_", METRIC_FILESYSTEM_SIZE},
    {"node_hwmon_", METRIC_SENSOR_TEMPERATURE},
    {"node_thermal_", METRIC_SENSOR_TEMPERATURE},
    {"node_infiniband_", METRIC_IB_RECEIVED_BYTES},
    {"node_lustre_", METRIC_LUSTRE_READ_BYTES},
    {"node_memory_numa_", METRIC_NUMA_MEMORY},
    {"node_mountstats_", METRIC_NFS_CALLS},
    {"node_nfs_", METRIC_NFS_CALLS},
    {"node_network_", METRIC_NET_RECEIVE_BYTES},
    {"node_pressure_", METRIC_PRESSURE_CPU_WAITING},
    {"node_rapl_", METRIC_RAPL_PACKAGE},
    {"node_zfs_", METRIC_ZFS_ARC_STATE},
    {"gpu_pipe_activity_", METRIC_GPU_SM_ACTIVITY},
    {"gpu_", METRIC_GPU_UTILIZATION},
    {"job_gpu_", METRIC_GPU_UTILIZATION},
};

struct absence {
    enum cause cause;
    const char *reason; /* may be NULL */
};

static struct absence classify(const char *reason)
{
    for (enum cause cause = 0; reason && cause < FAILED; cause++)
        for (const char *const *sign = causes[cause].signs; *sign; sign++)
            if (strcasestr(reason, *sign))
                return (struct absence){cause, reason};
    return (struct absence){reason ? FAILED : NO_DATA, reason};
}

static const char *reason_for(const char *stored_name, const json_t *unavailable)
{
    char *name = alloc_format("%.*s", (int)strcspn(stored_name, ":"), stored_name);
    const char *reason = json_string_at(unavailable, name);
    const struct derived *figure = derived_from(metric_find(name));
    if (!reason && figure)
        reason = json_string_at(unavailable, metric_catalogue[figure->metric].name);
    for (size_t i = 0; !reason && i < COUNT_OF(families); i++)
        if (strncmp(name, families[i].prefix, strlen(families[i].prefix)) == 0)
            reason = json_string_at(unavailable, metric_catalogue[families[i].headline].name);
    free(name);
    return reason;
}

/* Of two reasons, the one that somebody can do more about. */
static struct absence choose(struct absence a, struct absence b)
{
    return b.cause < a.cause ? b : a;
}

static struct absence explain_host(const struct library_panel *panel, const json_t *host)
{
    const json_t *unavailable = json_object_get(host, "unavailable");
    struct absence found = {NO_DATA, NULL};
    if (panel->type == LIBRARY_FLAME)
        return classify(json_string_at(unavailable, stack_source_key(SOURCE_NATIVE)));
    EACH (measure, panel->measures)
        EACH (term, measure->terms)
            found = choose(found, classify(reason_for(term->metric, unavailable)));
    return found;
}

static bool is_in_scope(const json_t *host, const struct scope *scope, const json_t *job)
{
    const json_t *own = json_object_get(job, "hosts");
    bool is_jobs = !job;
    for (size_t i = 0; i < json_array_size(own); i++)
        is_jobs |= json_equal(json_array_get(own, i), json_object_get(host, "host"));
    return is_jobs && scope_has_host(scope, json_string_at(host, "host")) &&
           json_number_at(host, "first") < (double)scope->to_s &&
           json_number_at(host, "last") >= (double)scope->from_s;
}

static bool is_only_from_exporters(const struct library_panel *panel)
{
    bool is_ours = false;
    EACH (measure, panel->measures) {
        EACH (term, measure->terms) {
            char *name = alloc_format("%.*s", (int)strcspn(term->metric, ":"), term->metric);
            is_ours |= metric_describe(name, METRIC_GAUGE) || metric_describe(name, METRIC_COUNTER);
            free(name);
        }
    }
    return !is_ours;
}

static bool is_of_gpus(const struct library_panel *panel)
{
    bool all_are = panel->measures.count;
    EACH (measure, panel->measures)
        EACH (term, measure->terms)
            all_are &= strstr(term->metric, "gpu_") != NULL;
    return all_are;
}

static const char *hint_for(const struct library_panel *panel)
{
    if (panel->type == LIBRARY_FLAME)
        return "no stacks were sampled; --profile records them";
    if (panel->is_of_job)
        return "no job has recorded this";
    return is_only_from_exporters(panel) ? "it comes from an exporter, which `agent --scrape` reads"
                                         : NULL;
}

json_t *absence_explain(const struct library_panel *panel, const struct scope *scope,
                        const json_t *hosts, const json_t *job)
{
    struct absence found = {NO_DATA, NULL};
    bool has_host = false, is_explained = true;
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        if (!is_in_scope(json_array_get(hosts, i), scope, job))
            continue;
        struct absence own = explain_host(panel, json_array_get(hosts, i));
        has_host = true;
        is_explained &= own.cause != NO_DATA;
        found = choose(found, own);
    }
    if (!(has_host && is_explained) && json_number_at(job, "gpus") == 0 && is_of_gpus(panel))
        found = (struct absence){NO_HARDWARE, "the job has no GPU"};
    else if (!has_host || !is_explained)
        found = (struct absence){NO_DATA, has_host ? hint_for(panel) : "nothing was recorded then"};
    return json_pack("{s:s, s:s, s:o}", "cause", causes[found.cause].key, "title",
                     causes[found.cause].title, "detail", json_printable(found.reason));
}
