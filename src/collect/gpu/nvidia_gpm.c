/* How busy the multiprocessors and the memory really are, from the GPU's own counters (GPM).
 * Each figure is a mean between two samples of the counters. */
#include <math.h>

#include "base/clock.h"
#include "collect/gpu/nvidia_reader.h"

/* The driver gives nonsense for samples that are 100 ms apart or less. */
#define SHORTEST_SPAN_NS (105 * NS_PER_MS)
#define PERCENT 0.01
#define MIB_PER_SECOND (1024.0 * 1024)

static const struct figure {
    unsigned id;
    enum metric_id metric;
    double unit;
    const char *pipe;
} figures[] = {
    {NVML_GPM_SM, METRIC_GPU_SM_ACTIVITY, PERCENT, NULL},
    {NVML_GPM_OCCUPANCY, METRIC_GPU_SM_OCCUPANCY, PERCENT, NULL},
    {NVML_GPM_TENSOR, METRIC_GPU_TENSOR_ACTIVITY, PERCENT, NULL},
    {NVML_GPM_DRAM, METRIC_GPU_DRAM_BANDWIDTH, PERCENT, NULL},
    {NVML_GPM_FP64, METRIC_GPU_PIPE_ACTIVITY, PERCENT, "fp64"},
    {NVML_GPM_FP32, METRIC_GPU_PIPE_ACTIVITY, PERCENT, "fp32"},
    {NVML_GPM_FP16, METRIC_GPU_PIPE_ACTIVITY, PERCENT, "fp16"},
    {NVML_GPM_PCIE_RECEIVE, METRIC_GPU_PCIE_RECEIVE, MIB_PER_SECOND, NULL},
    {NVML_GPM_PCIE_TRANSMIT, METRIC_GPU_PCIE_TRANSMIT, MIB_PER_SECOND, NULL},
};

struct nvidia_gpm {
    int support;        /* NVML's status */
    int64_t sampled_ns; /* of `request.earlier`; 0 if that holds nothing */
    bool has_figures, was_permitted;
    struct nvml_gpm_request request;
};

static nvml_handle board_of(const struct nvidia_device *device)
{
    return device->board ? device->board->handle : device->handle;
}

static int start(const struct nvidia_reader *reader, struct nvml_gpm_request *request)
{
    struct nvml_gpm_support support = {.version = NVML_GPM_VERSION};
    int status = NVML_CALL(reader->nvml, gpm_support, board_of(reader->device), &support);
    if (status == NVML_OK && !support.is_supported)
        status = NVML_NOT_SUPPORTED;
    if (status == NVML_OK && !request->earlier)
        status = NVML_CALL(reader->nvml, gpm_allocate, &request->earlier);
    if (status == NVML_OK)
        status = NVML_CALL(reader->nvml, gpm_allocate, &request->later);
    return status;
}

static int advance(const struct nvidia_reader *reader, struct nvidia_gpm *gpm)
{
    const struct nvidia_device *device = reader->device;
    struct nvml_gpm_request *request = &gpm->request;
    nvml_gpm_handle later = request->later;
    int status = device->board ? NVML_CALL(reader->nvml, gpm_sample_instance, board_of(device),
                                           device->instance_id, later)
                               : NVML_CALL(reader->nvml, gpm_sample, device->handle, later);
    int64_t sampled_ns = clock_now_ns();
    gpm->was_permitted |= status == NVML_OK;
    gpm->has_figures = status == NVML_OK && gpm->sampled_ns;
    gpm->sampled_ns = status == NVML_OK ? sampled_ns : 0;
    if (gpm->has_figures) {
        request->version = NVML_GPM_VERSION;
        request->count = COUNT_OF(figures);
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            request->metrics[i] = (struct nvml_gpm_metric){.id = figures[i].id, .value = NAN};
        status = NVML_CALL(reader->nvml, gpm_metrics, request);
        gpm->has_figures = status == NVML_OK;
    }
    request->later = request->earlier;
    request->earlier = later;
    return status;
}

static bool put_figure(const struct nvidia_reader *reader, const struct figure *figure,
                       const struct nvml_gpm_metric *result)
{
    const struct gpu *gpu = &reader->device->gpu;
    bool is_share = figure->unit == PERCENT;
    double value = result->value * figure->unit;
    /* The two counts behind a share are read a moment apart, so it can come out a little over 1. */
    if (result->status != NVML_OK || !(value >= 0 && value < (is_share ? 1.5 : 1e15))) {
        if (is_share && !figure->pipe)
            nvidia_check(reader, figure->metric, result->status);
        return false;
    }
    snapshot_put(
        reader->tick->out, figure->metric,
        figure->pipe ? GPU_LABELS_AND(gpu, "pipe", figure->pipe) : GPU_LABELS(gpu),
        llround((is_share ? fmin(value, 1) : value) / metric_catalogue[figure->metric].scale));
    return true;
}

static void note_lack(const struct nvidia_reader *reader, int status)
{
    struct error why;
    nvml_explain(reader->nvml, status, &why);
    if (status == NVML_NOT_SUPPORTED)
        error_coded(&why, REASON_NO_HARDWARE,
                    "only Hopper and later data-centre GPUs offer these counters (GPM)");
    /* The module's setting cannot have changed, so advice about it would mislead. */
    if (status == NVML_NO_PERMISSION && reader->gpm->was_permitted)
        error_prefix(&why, "the driver stopped giving these counters (GPM) during the recording: ");
    else if (status == NVML_NO_PERMISSION)
        error_advise(&why, "load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0");
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (figures[i].unit == PERCENT && !figures[i].pipe)
            gpu_note_lack(&reader->device->gpu, figures[i].metric, &why, reader->tick);
}

/* Permission can come and go, so a failure is tried again. Readings that come too soon repeat the
 * figures before. */
bool nvidia_read_gpm(struct nvidia_reader *reader)
{
    bool is_new = !reader->gpm;
    if (is_new)
        reader->gpm = alloc_zeroed(1, sizeof *reader->gpm);
    struct nvidia_gpm *gpm = reader->gpm;
    if (is_new || gpm->support == NVML_NO_PERMISSION)
        gpm->support = start(reader, &gpm->request);
    int status = gpm->support;
    if (status == NVML_OK &&
        (!gpm->sampled_ns || clock_now_ns() - gpm->sampled_ns >= SHORTEST_SPAN_NS))
        status = advance(reader, gpm);
    if (status != NVML_OK) {
        note_lack(reader, status);
        return false;
    }
    bool covers_pcie = !gpm->has_figures;
    for (size_t i = 0; gpm->has_figures && i < COUNT_OF(figures); i++)
        covers_pcie |=
            put_figure(reader, &figures[i], &gpm->request.metrics[i]) && figures[i].unit != PERCENT;
    return covers_pcie;
}
