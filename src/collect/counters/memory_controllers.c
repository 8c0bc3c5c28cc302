/* The true traffic to memory, from counters outside the cores. They see all jobs on a socket, so
 * they need privilege. */
#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "collect/counters/cpu_models.h"
#include "collect/counters/pmu.h"
#include "collect/job_limits.h"

#define UNITS "/sys/bus/event_source/devices"
#define LINE_BYTES 64
#define FABRIC_CHANNEL_STRIDE 0x40

/* A kind is a run of rows with one `units`. The first kind that the node has is used, since later
 * ones would count the same traffic. */
static const struct source {
    const char *units, *direction;
    int bytes;
    const char *event;
    /* AMD's data fabric names no events, and has one for each channel. `event` is the unit mask. */
    enum cpu_design design;
    unsigned first_event, channels;
} sources[] = {
// clang-format off
#define NAMED(units, direction, bytes, event) {units, direction, bytes, event, CPU_UNKNOWN, 0, 1}
    NAMED("uncore_imc_[0-9]*", "read", LINE_BYTES, "cas_count_read"),
    NAMED("uncore_imc_[0-9]*", "write", LINE_BYTES, "cas_count_write"),
    NAMED("uncore_imc_[0-9]*", "read", LINE_BYTES, "cas_count_read_sch0"),
    NAMED("uncore_imc_[0-9]*", "read", LINE_BYTES, "cas_count_read_sch1"),
    NAMED("uncore_imc_[0-9]*", "write", LINE_BYTES, "cas_count_write_sch0"),
    NAMED("uncore_imc_[0-9]*", "write", LINE_BYTES, "cas_count_write_sch1"),
    NAMED("uncore_imc", "read", LINE_BYTES, "data_reads"),
    NAMED("uncore_imc", "write", LINE_BYTES, "data_writes"),
    NAMED("uncore_imc_free_running*", "read", LINE_BYTES, "data_read"),
    NAMED("uncore_imc_free_running*", "write", LINE_BYTES, "data_write"),
    NAMED("amd_umc_*", "read", LINE_BYTES, "event=0x0a,rdwrmask=1"),
    NAMED("amd_umc_*", "write", LINE_BYTES, "event=0x0a,rdwrmask=2"),
    {"amd_df", "both", LINE_BYTES, "0x38", CPU_ZEN_2, 0x07, 8},
    {"amd_df", "both", LINE_BYTES, "0x38", CPU_ZEN_3, 0x07, 8},
    {"amd_df", "read", LINE_BYTES, "0x7fe", CPU_ZEN_4, 0x1f, 12}, /* for this socket's cores */
    {"amd_df", "write", LINE_BYTES, "0x7ff", CPU_ZEN_4, 0x1f, 12},
    {"amd_df", "read", LINE_BYTES, "0xbfe", CPU_ZEN_4, 0x1f, 12}, /* for the other's */
    {"amd_df", "write", LINE_BYTES, "0xbff", CPU_ZEN_4, 0x1f, 12},
    NAMED("nvidia_scf_pmu_*", "read", 32, "cmem_rd_data"),
    NAMED("nvidia_scf_pmu_*", "write", 1, "cmem_wr_total_bytes"),
    NAMED("arm_cmn_*", "both", LINE_BYTES, "hnf_mc_reqs"),
    // clang-format on
};

struct planned {
    struct counter_group group;
    int core;
    const char *direction;
};

typedef ARRAY(struct planned) plan;

/* A unit names one core of each socket to be read on. */
static void plan_unit(const struct source *source, const char *folder, plan *out)
{
    char *mask = file_read_line("%s/cpumask", folder);
    core_list cores = limits_parse_cores(text_of(mask ? mask : "0"));
    for (unsigned channel = 0; channel < source->channels; channel++) {
        char terms[64];
        struct counted_event event = {.outputs = {{METRIC_MEMORY_TRAFFIC, source->bytes}}};
        snprintf(terms, sizeof terms, "event=%u,umask=%s",
                 source->first_event + channel * FABRIC_CHANNEL_STRIDE, source->event);
        if (pmu_encode(folder, source->first_event ? terms : source->event, &event.code))
            EACH (core, cores)
                *ARRAY_ADD(*out) = (struct planned){{{event}}, *core, source->direction};
    }
    free(cores.items);
    free(mask);
}

static plan make_plan(const char *root)
{
    enum cpu_design design = cpu_design_read(root);
    plan planned = {0};
    for (const struct source *source = sources; source < sources + COUNT_OF(sources); source++) {
        if (planned.count && !text_equals(text_of(source->units), source[-1].units))
            break;
        if (source->design != CPU_UNKNOWN && source->design != design)
            continue;
        string_list units = file_list_paths(source->units, "%s" UNITS, root);
        EACH (unit, units)
            plan_unit(source, *unit, &planned);
        string_list_free(&units);
    }
    return planned;
}

/* A sum over only some of the channels would pass for the whole, so it is all or nothing. */
static bool open_controllers(void *state, struct tick *tick, struct error *why)
{
    struct counter_set *set = state;
    set->collector = "memory_controllers";
    plan planned = make_plan(tick->env->root);
    if (!planned.count) {
        error_coded(why, REASON_NO_HARDWARE,
                    "the kernel lists no memory controller that jobvitals knows");
        return error_advise(why, "unless this is a virtual machine, load the intel_uncore, "
                                 "amd_uncore, arm_cmn or arm_cspmu module");
    }
    bool sound = true;
    EACH (one, planned)
        sound =
            sound &&
            (counter_set_add(set, &one->group, (struct perf_target){-1, one->core, false},
                             LABELS("level", "system", "direction", one->direction), tick->out) ||
             perf_explain(tick->env->root, errno, true, why));
    free(planned.items);
    return sound;
}

static bool probe_controllers(const struct collect_env *env, struct error *why)
{
    struct snapshot trial;
    struct counter_set set = {0};
    snapshot_init(&trial);
    bool works = collect_root_is_live(env, why) &&
                 open_controllers(&set, &(struct tick){.env = env, .out = &trial}, why);
    counter_set_close(&set);
    snapshot_free(&trial);
    return works;
}

const struct collector memory_controllers_collector = {
    .name = "memory_controllers",
    .about = "the node's true memory bandwidth",
    .headline_metrics = METRICS(METRIC_MEMORY_BANDWIDTH),
    .when_off = REASON_COUNTERS_OFF,
    .may_block = true, /* each read interrupts a core of the unit's socket, and waits for it */
    .needs_span = true,
    .probe = probe_controllers,
    .state_bytes = sizeof(struct counter_set),
    .open = open_controllers,
    .sample = counter_set_sample,
    .close = counter_set_close,
};
