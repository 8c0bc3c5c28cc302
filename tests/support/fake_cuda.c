/* A stand-in for libcuda.so.1, which only lists GPUs. FAKE_CUDA has a digit for each: its index in
 * fake_nvml.c. Without that, it does not start. */
#include <stdlib.h>
#include <string.h>

#define NO_DEVICE 100
#define INVALID_DEVICE 101

static const char *order = "";

int cuInit(unsigned flags)
{
    const char *described = getenv("FAKE_CUDA");
    order = described ? described : "";
    return *order && !flags ? 0 : NO_DEVICE;
}

int cuDeviceGet(int *device, int number)
{
    *device = number;
    return (size_t)number < strlen(order) ? 0 : INVALID_DEVICE;
}

int cuDeviceGetUuid(unsigned char uuid[16], int device)
{
    static const unsigned char rest[] = {0xaa, 0xaa, 0xaa, 0,    0,    0x11, 0x11, 0x22,
                                         0x22, 0x33, 0x33, 0x33, 0x33, 0x33, 0x33};
    uuid[0] = (unsigned char)(order[device] - '0');
    memcpy(uuid + 1, rest, sizeof rest);
    return 0;
}
