/* The rule about the nodes of one job. */
#include "insight/rule.h"

bool rule_node_imbalance(const struct inquiry *inquiry, struct finding *out)
{
    static const struct {
        const char *key, *what;
    } figures[] = {{"gpu_utilization_mean", "GPUs"}, {"cpu_efficiency", "cores"}};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const json_t *spread =
            json_object_get(json_object_get(inquiry->summary, "imbalance"), figures[i].key);
        double least = json_number_at(spread, "least"), most = json_number_at(spread, "most");
        if (!rule_is_uneven(inquiry, least, most))
            continue;
        buffer_printf(&out->evidence, "The %s of %s were %.0f%% busy, and those of %s only %.0f%%.",
                      figures[i].what, json_string_at(spread, "most_node"), 100 * most,
                      json_string_at(spread, "least_node"), 100 * least);
        buffer_printf(&out->advice, "Make sure that the program is started on every node (with "
                                    "srun), and divide the work evenly.");
        return true;
    }
    return false;
}
