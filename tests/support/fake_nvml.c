/* A stand-in for libnvidia-ml.so.1. FAKE_NVML describes the node, one letter for each GPU:
 *
 *   g  works     1  has no v2 memory call     p  may not be opened     l  is lost
 *   m  is in MIG mode, with one instance      h  hangs from its third reading on
 *
 * or is "mismatch" or "hang", for a library that does not start. GPU N is (N + 1) * 10 percent busy
 * and holds N + 1 GiB of 80. Its types are declared apart from the product's on purpose. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_GPUS 32
#define GIB (1ULL << 30)
#define RESERVED_BYTES (GIB / 2)

enum {
    SUCCESS = 0,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NO_PERMISSION = 4,
    NOT_FOUND = 6,
    GPU_IS_LOST = 15,
    VERSION_MISMATCH = 18,
};

struct device {
    unsigned index, readings;
    int is_instance;
};

static struct device gpus[MAX_GPUS], instances[MAX_GPUS];
static const char *node = "";

static _Noreturn void hang(void)
{
    for (;;)
        sleep(1000);
}

int nvmlInit_v2(void)
{
    const char *described = getenv("FAKE_NVML");
    node = described ? described : "g";
    if (strcmp(node, "hang") == 0)
        hang();
    for (unsigned i = 0; i < MAX_GPUS; i++) {
        gpus[i] = (struct device){.index = i};
        instances[i] = (struct device){.index = i, .is_instance = 1};
    }
    return strcmp(node, "mismatch") == 0 ? VERSION_MISMATCH : SUCCESS;
}

const char *nvmlErrorString(int status)
{
    return status == NOT_SUPPORTED      ? "Not Supported"
           : status == GPU_IS_LOST      ? "GPU is lost"
           : status == VERSION_MISMATCH ? "Driver/library version mismatch"
                                        : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = (unsigned)strnlen(node, MAX_GPUS);
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct device **device)
{
    *device = &gpus[index];
    return node[index] == 'p' ? NO_PERMISSION : SUCCESS;
}

int nvmlDeviceGetUUID(const struct device *device, char *text, unsigned size)
{
    snprintf(text, size, "%s-%02uaaaaaa-0000-1111-2222-333333333333",
             device->is_instance ? "MIG" : "GPU", device->index);
    return SUCCESS;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, struct device **device)
{
    for (unsigned i = 0; i < strnlen(node, MAX_GPUS); i++) {
        char known[96];
        *device = node[i] == 'm' && uuid[0] == 'M' ? &instances[i] : &gpus[i];
        nvmlDeviceGetUUID(*device, known, sizeof known);
        if (strcmp(known, uuid) == 0)
            return SUCCESS;
    }
    return NOT_FOUND;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(const struct device *instance,
                                                 struct device **device)
{
    *device = &gpus[instance->index];
    return instance->is_instance ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetName(const struct device *device, char *text, unsigned size)
{
    snprintf(text, size, "Fake GPU 80GB%s", device->is_instance ? " MIG 1g.10gb" : "");
    return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(struct device *device, unsigned percents[2])
{
    char kind = node[device->index];
    if (kind == 'h' && ++device->readings > 2)
        hang();
    percents[0] = (device->index % 10 + 1) * 10;
    percents[1] = percents[0] / 2;
    return kind == 'm' ? NOT_SUPPORTED : kind == 'l' ? GPU_IS_LOST : SUCCESS;
}

/* total, free, used */
int nvmlDeviceGetMemoryInfo(const struct device *device, uint64_t bytes[3])
{
    char kind = node[device->index];
    bytes[0] = (device->is_instance ? 10 : 80) * GIB;
    bytes[2] = (device->index + 1) * GIB + RESERVED_BYTES;
    bytes[1] = bytes[0] - bytes[2];
    return kind == 'l'                           ? GPU_IS_LOST
           : kind == 'm' && !device->is_instance ? NO_PERMISSION
                                                 : SUCCESS;
}

/* version, total, reserved, free, used */
int nvmlDeviceGetMemoryInfo_v2(const struct device *device, uint64_t fields[5])
{
    uint32_t version;
    uint64_t bytes[3];
    memcpy(&version, fields, sizeof version);
    if (version != 0x02000028 || node[device->index] == '1')
        return INVALID_ARGUMENT;
    int status = nvmlDeviceGetMemoryInfo(device, bytes);
    fields[1] = bytes[0];
    fields[2] = RESERVED_BYTES;
    fields[3] = bytes[1];
    fields[4] = bytes[2] - RESERVED_BYTES;
    return status;
}
