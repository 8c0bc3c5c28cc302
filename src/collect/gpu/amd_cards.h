/* The AMD GPUs that sysfs lists, and which of them are the job's. */
#pragma once

#include "collect/gpu/gpu.h"

struct amd_card {
    struct gpu gpu;
    char *folder;                           /* of its PCI device */
    char *sensors;                          /* its hwmon folder; NULL if there is none */
    const char *memory_used, *memory_total; /* the names of those files */
    int render_minor;                       /* -1 if unknown */
    unsigned partitions; /* the devices that it appears as to ROCm and to a scheduler; at least 1 */
};

typedef ARRAY(struct amd_card) amd_card_list;

/* Looks only at files that the kernel answers without asking the GPU. */
bool amd_cards_exist(const char *root);
/* `folder` is that of a PCI device. */
bool amd_card_is_at(const char *folder);
/* In the order of their PCI addresses. */
amd_card_list amd_cards_find(const struct collect_env *env);
