/* Which NVIDIA GPUs are the job's, and how CUDA numbers them. */
#pragma once

#include "collect/gpu/nvidia_devices.h"

/* Sets `job_position` of those that are. */
void cuda_order_assign(gpu_list devices, const struct collect_env *env);
