#include "collect/gpu/nvml.h"

#include <dlfcn.h>

static void *find_function(void *library, const char *name, const char *older_name)
{
    void *function = dlsym(library, name);
    return function || !*older_name ? function : dlsym(library, older_name);
}

bool nvml_load(struct nvml *nvml, struct error *why)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        error_coded(why, REASON_NO_GPU, "no NVIDIA driver (%s)", dlerror());
        return error_advise(why,
                            "if there is a GPU, install the driver; in a container, pass it in "
                            "(docker --gpus, apptainer --nv)");
    }
    nvml->error_string = (const char *(*)(int))dlsym(library, "nvmlErrorString");
#define X(ours, theirs, older, ...)                                                                \
    nvml->ours = (int (*)(__VA_ARGS__))find_function(library, #theirs, #older);
    NVML_FUNCTIONS(X)
#undef X
    return (nvml->init && nvml->count && nvml->handle_by_index) ||
           error_set(why, "the NVIDIA driver's libnvidia-ml.so.1 is too old");
}

bool nvml_start(const struct nvml *nvml, struct error *why)
{
    struct error cause;
    int status = nvml->init();
    if (status == NVML_OK)
        return true;
    nvml_explain(nvml, status, &cause);
    /* Clusters put the library on every node, with a GPU or not. */
    if (status == NVML_NO_DRIVER)
        error_coded(why, REASON_NO_GPU, "no NVIDIA driver is running: %s (%d)", cause.text, status);
    else
        error_coded(why, cause.code, "NVML does not start: %s (%d)", cause.text, status);
    return error_advise(why, cause.remedy);
}

static const char *remedy_for(int status)
{
    switch (status) {
    case NVML_NO_PERMISSION:
    case NVML_BLOCKED:
        return "give the job its GPUs (sbatch --gpus), and its user access to /dev/nvidia*";
    case NVML_NO_DRIVER:
        return "if there is a GPU, load the nvidia module";
    case NVML_NO_FUNCTION:
        return "install a newer NVIDIA driver";
    case NVML_LOST:
    case NVML_NEEDS_RESET:
        return "look for Xid errors in dmesg, then reset the GPU or restart the node";
    case NVML_MISMATCH:
        return "restart the node, so that the loaded driver is the installed one";
    default:
        return NULL;
    }
}

bool nvml_explain(const struct nvml *nvml, int status, struct error *why)
{
    const char *text = nvml->error_string ? nvml->error_string(status) : NULL;
    enum reason_code code = status == NVML_NO_PERMISSION || status == NVML_BLOCKED
                                ? REASON_NO_PERMISSION
                            : status == NVML_NOT_SUPPORTED ? REASON_NO_HARDWARE
                                                           : REASON_FAILED;
    error_coded(why, code, "%s",
                text                           ? text
                : status == NVML_NOT_SUPPORTED ? "Not Supported"
                                               : "Error");
    return error_advise(why, remedy_for(status));
}
