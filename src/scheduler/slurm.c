/* Slurm. */
#include <math.h>

#include "base/number.h"
#include "scheduler/scheduler.h"

static void spell_request(const struct job_request *earlier, const struct job_needs *needs,
                          string_list *lines)
{
    double mib = ceil(needs->memory_bytes / (double)MIB), minutes = ceil(needs->time_s / 60);
    bool in_gib = fmod(mib, 1024) == 0;
    if (needs->cpus_per_task > 0)
        *ARRAY_ADD(*lines) = alloc_format("#SBATCH --cpus-per-task=%.0f", needs->cpus_per_task);
    if (mib > 0)
        *ARRAY_ADD(*lines) =
            alloc_format("#SBATCH --mem=%.0f%s%s", in_gib ? mib / 1024 : mib, in_gib ? "G" : "M",
                         earlier->memory_is_per_cpu ? "  # in place of any --mem-per-cpu" : "");
    if (minutes > 0)
        *ARRAY_ADD(*lines) =
            alloc_format("#SBATCH --time=%02.0f:%02.0f:00", floor(minutes / 60), fmod(minutes, 60));
}

const struct scheduler slurm_scheduler = {
    .key = "slurm",
    .name = "Slurm",
    .memory_option = "--mem",
    .time_option = "--time",
    .launcher = "srun",
    .spell_request = spell_request,
    .array_separator = '_',
};
