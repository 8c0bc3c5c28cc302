/* AMD's GPUs, from the amdgpu driver's files. pcie_bw is left alone: reading it takes a second. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "collect/gpu/amd_cards.h"

static const struct reading {
    enum metric_id metric;
    bool is_sensor; /* in the hwmon folder */
    const char *name, *other_name;
    double unit;
    bool is_basic; /* read for other jobs' GPUs too */
} readings[] = {
    {METRIC_GPU_UTILIZATION, false, "gpu_busy_percent", NULL, 0.01, true},
    {METRIC_GPU_MEMORY_BUSY, false, "mem_busy_percent", NULL, 0.01, true},
    {METRIC_GPU_POWER, true, "power1_average", "power1_input", 1e-6, false},
    {METRIC_GPU_POWER_LIMIT, true, "power1_cap", NULL, 1e-6, false},
    {METRIC_GPU_TEMPERATURE, true, "temp1_input", "temp2_input", 1e-3,
     false}, /* edge, or hot spot */
    {METRIC_GPU_MEMORY_TEMPERATURE, true, "temp3_input", NULL, 1e-3, false},
    {METRIC_GPU_CORE_CLOCK, true, "freq1_input", NULL, 1, false},
    {METRIC_GPU_MEMORY_CLOCK, true, "freq2_input", NULL, 1, false},
};

static bool probe_amd(const struct collect_env *env, struct error *why)
{
    return amd_cards_exist(env->root) ||
           error_coded(why, REASON_NO_HARDWARE, "the amdgpu driver has no GPU");
}

static bool open_amd(void *state, struct tick *tick, struct error *why)
{
    (void)why;
    amd_card_list *cards = state;
    *cards = amd_cards_find(tick->env);
    EACH (card, *cards) {
        json_t *described = gpu_describe(&card->gpu, tick->out);
        if (card->partitions > 1)
            json_object_set_new(described, "partitions", json_integer(card->partitions));
    }
    return true;
}

static void name_cards(void *state, const struct collect_env *env, string_list *names)
{
    const amd_card_list *cards = state;
    EACH (card, *cards)
        *ARRAY_ADD(*names) = gpu_part_name(&card->gpu, env);
}

static void put_reading(const struct amd_card *card, const struct reading *reading,
                        const struct tick *tick)
{
    const char *folder = reading->is_sensor ? card->sensors : card->folder;
    int64_t number;
    struct error why;
    errno = 0;
    bool has_number =
        folder &&
        (file_read_integer(&number, "%s/%s", folder, reading->name) ||
         (reading->other_name && file_read_integer(&number, "%s/%s", folder, reading->other_name)));
    bool is_share = strcmp(metric_catalogue[reading->metric].unit, "ratio") == 0;
    if (has_number && number >= 0 && (!is_share || number <= 100)) {
        snapshot_put(
            tick->out, reading->metric, GPU_LABELS(&card->gpu),
            llround((double)number * reading->unit / metric_catalogue[reading->metric].scale));
        return;
    }
    if (!has_number && errno && errno != ENOENT)
        error_system(&why, "cannot read %s", reading->name);
    else
        error_coded(&why, REASON_NO_HARDWARE, "the driver gives no %s", reading->name);
    gpu_note_lack(&card->gpu, reading->metric, &why, tick);
}

static bool sample_amd(void *state, struct tick *tick, struct error *why)
{
    const amd_card_list *cards = state;
    const struct amd_card *card = &cards->items[tick->part];
    bool is_there = amd_card_is_at(card->folder);
    gpu_put_info(&card->gpu, "amdgpu", tick->out);
    snapshot_put(tick->out, METRIC_GPU_UP, GPU_LABELS(&card->gpu), is_there);
    if (!is_there)
        return error_set(why, "the GPU has gone from sysfs");

    /* Asking a GPU that sleeps would wake it, and it runs nothing. */
    char *power = file_read_line("%s/power/runtime_status", card->folder);
    bool sleeps = power && strcmp(power, "suspended") == 0;
    free(power);
    bool in_depth = gpu_is_of_interest(&card->gpu, tick->env);
    for (const struct reading *reading = readings; reading < readings + COUNT_OF(readings);
         reading++) {
        if (sleeps && (reading->metric == METRIC_GPU_UTILIZATION ||
                       reading->metric == METRIC_GPU_MEMORY_BUSY))
            snapshot_put(tick->out, reading->metric, GPU_LABELS(&card->gpu), 0);
        else if (reading->is_basic || (in_depth && !sleeps))
            put_reading(card, reading, tick);
    }
    put_reading(
        card,
        &(struct reading){.metric = METRIC_GPU_MEMORY_USED, .name = card->memory_used, .unit = 1},
        tick);
    put_reading(
        card,
        &(struct reading){.metric = METRIC_GPU_MEMORY_TOTAL, .name = card->memory_total, .unit = 1},
        tick);
    if (tick->first) {
        error_coded(why, REASON_NO_HARDWARE, "the amdgpu driver does not offer it");
        gpu_note_lack(&card->gpu, METRIC_GPU_SM_ACTIVITY, why, tick);
    }
    return true;
}

const struct collector amd_collector = {
    .name = "amd",
    .about = "AMD GPUs, through sysfs",
    .headline_metrics = METRICS(METRIC_GPU_UTILIZATION, METRIC_GPU_MEMORY_USED, METRIC_GPU_POWER,
                                METRIC_GPU_SM_ACTIVITY),
    .may_block = true,
    .probe = probe_amd,
    .state_bytes = sizeof(amd_card_list),
    .open = open_amd,
    .name_parts = name_cards,
    .sample = sample_amd,
};
