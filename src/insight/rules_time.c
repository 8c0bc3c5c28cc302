/* The rule about Slurm's time limit. */
#include "insight/rule.h"

bool rule_time_near_limit(const struct inquiry *inquiry, struct finding *out)
{
    if (!rule_is_near_time_limit(inquiry))
        return false;
    buffer_printf(&out->evidence, "It ran for %s of %s.",
                  humanize_duration(json_number_at(inquiry->summary, "wall_seconds")).text,
                  humanize_duration(rule_requested(inquiry, "time_limit_seconds")).text);
    buffer_printf(&out->advice, "Ask for more with --time. If the partition allows no more, save "
                                "checkpoints and continue in another job.");
    return true;
}
