#include "collect/gpu/amd_cards.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

#define CARDS "/sys/class/drm"
#define TOPOLOGY "/sys/class/kfd/kfd/topology/nodes"

static int by_last_part(const void *left, const void *right)
{
    return strcmp(basename(*(char *const *)left), basename(*(char *const *)right));
}

/* Only the amdgpu driver has this file. Names like card0-DP-1 are connectors. */
static string_list list_devices(const char *root)
{
    string_list names = file_list("card*", "%s" CARDS, root), devices = {0};
    EACH (name, names) {
        char *link = alloc_format("%s" CARDS "/%s/device", root, *name), real[PATH_MAX];
        if (!strchr(*name, '-') && file_exists("%s/mem_info_vram_total", link) &&
            realpath(link, real) && devices.count < GPU_MAX_DEVICES)
            *ARRAY_ADD(devices) = alloc_string(real);
        free(link);
    }
    string_list_free(&names);
    ARRAY_SORT(devices, by_last_part);
    return devices;
}

bool amd_cards_exist(const char *root)
{
    string_list devices = list_devices(root);
    bool any = devices.count;
    string_list_free(&devices);
    return any;
}

static void identify(struct amd_card *card)
{
    struct gpu *gpu = &card->gpu;
    char *id = file_read_line("%s/unique_id", card->folder),
         *name = file_read_line("%s/product_name", card->folder);
    if (id && id[strspn(id, "0")])
        snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%s", id);
    else
        snprintf(gpu->uuid, sizeof gpu->uuid, "PCI-%u-%s", gpu->index, basename(card->folder));
    if (name && *name)
        text_copy(text_of(name), gpu->name, sizeof gpu->name);
    file_read_integer(&gpu->memory_bytes, "%s/mem_info_vram_total", card->folder);
    free(id);
    free(name);

    string_list sensors = file_list_paths("hwmon*", "%s/hwmon", card->folder),
                nodes = file_list("renderD*", "%s/drm", card->folder);
    card->sensors = sensors.count ? alloc_string(sensors.items[0]) : NULL;
    card->render_minor =
        nodes.count ? (int)strtol(nodes.items[0] + strlen("renderD"), NULL, 10) : -1;
    string_list_free(&sensors);
    string_list_free(&nodes);
}

/* ROCm numbers GPUs as the compute driver lists them, which need not be by address. */
static void find_rocm_order(amd_card_list cards, const char *root)
{
    string_list nodes = file_list_paths("[0-9]*", "%s" TOPOLOGY, root);
    EACH (card, cards)
        card->rocm_order = (int64_t)nodes.count + card->gpu.index;
    for (size_t i = nodes.count; i-- > 0;) {
        int64_t minor;
        if (file_read_keyed(&minor, "drm_render_minor", "%s/properties", nodes.items[i]))
            EACH (card, cards)
                card->rocm_order = card->render_minor == minor ? (int64_t)i : card->rocm_order;
    }
    string_list_free(&nodes);
}

static int by_rocm_order(const void *left, const void *right)
{
    const struct amd_card *const *a = left, *const *b = right;
    return COMPARE((*a)->rocm_order, (*b)->rocm_order);
}

/* A device cgroup leaves sysfs in view, but access() obeys it, and wakes no GPU as open() would. */
static bool may_use(const char *root, const struct amd_card *card)
{
    char *compute = alloc_format("%s/dev/kfd", root),
         *render = alloc_format("%s/dev/dri/renderD%d", root, card->render_minor);
    bool may = access(compute, R_OK | W_OK) == 0 && access(render, R_OK | W_OK) == 0;
    free(compute);
    free(render);
    return may;
}

static bool narrow(gpu_list *gpus, const struct collect_env *env, const char *variable)
{
    char *visible = gpu_job_variable(env, variable);
    if (!visible)
        return false;
    gpu_list chosen = gpu_choose(visible, *gpus, *gpus);
    free(gpus->items);
    *gpus = chosen;
    free(visible);
    return true;
}

/* The runtime chooses first, and HIP then chooses among those. */
static void assign_to_job(amd_card_list cards, const struct collect_env *env)
{
    gpu_list gpus = {0};
    find_rocm_order(cards, env->root);
    EACH (card, cards)
        if (may_use(env->root, card))
            *ARRAY_ADD(gpus) = &card->gpu;
    ARRAY_SORT(gpus, by_rocm_order);
    narrow(&gpus, env, "ROCR_VISIBLE_DEVICES");
    if (!narrow(&gpus, env, "HIP_VISIBLE_DEVICES"))
        narrow(&gpus, env, "CUDA_VISIBLE_DEVICES");
    for (size_t i = 0; i < gpus.count; i++)
        gpus.items[i]->job_position = (int)i;
    free(gpus.items);
}

amd_card_list amd_cards_find(const struct collect_env *env)
{
    string_list devices = list_devices(env->root);
    amd_card_list cards = {0};
    for (size_t i = 0; i < devices.count; i++) {
        struct amd_card *card = ARRAY_ADD(cards);
        gpu_init(&card->gpu, "AMD", (unsigned)i);
        card->folder = alloc_string(devices.items[i]);
        identify(card);
    }
    string_list_free(&devices);
    if (env->job)
        assign_to_job(cards, env);
    return cards;
}
