#include "insight/phases.h"

#include <math.h>

#include "insight/figures.h"

/* A script that starts with a mark has no phase before it. */
#define SHORTEST_START_S 0.1

enum sum {
    CPU,
    READ,
    WRITTEN,
    GPU,
    SUMS
};

static const char *const summed_columns[] = {
    [CPU] = "cpu_cores", [READ] = "io_read", [WRITTEN] = "io_write", [GPU] = "gpu_util_avg"};

struct phase {
    char *name;
    double from_s, to_s, memory_peak_bytes;
    double sums[SUMS], covered_s[SUMS];
};

static double signal_of(const struct view *signals, const char *name)
{
    const struct formula *formula = view_find(signals, name);
    return formula ? formula->value : NAN;
}

static void begin_phase(struct phases *phases, const char *name, double time_s)
{
    *ARRAY_ADD(phases->of) = (struct phase){.name = alloc_string(name),
                                            .from_s = time_s,
                                            .to_s = time_s,
                                            .memory_peak_bytes = phases->memory_bytes};
}

static void extend(struct phase *phase, const struct view *signals)
{
    phase->to_s = signals->time_s;
    for (int sum = 0; sum < SUMS; sum++) {
        double value = signal_of(signals, summed_columns[sum]);
        if (!isnan(value) && !(sum == GPU && signals->steps.after_gap)) {
            phase->sums[sum] += value * signals->steps.elapsed_s;
            phase->covered_s[sum] += signals->steps.elapsed_s;
        }
    }
}

void phases_add(struct phases *phases, const struct view *signals, const struct snapshot *snapshot)
{
    double memory_bytes = signal_of(signals, "memory"),
           peak_bytes = signal_of(signals, "memory_peak");
    if (!phases->of.count) {
        phases->memory_bytes = phases->peak_bytes = NAN;
        begin_phase(phases, "(start)", signals->time_s);
    }
    double before_s = phases->of.items[phases->of.count - 1].to_s;
    for (; phases->next_mark < snapshot->marks.count; phases->next_mark++) {
        const struct mark *mark = &snapshot->marks.items[phases->next_mark];
        if ((double)mark->time_us / 1e6 > before_s)
            break;
        begin_phase(phases, mark->name, before_s);
    }
    struct phase *phase = &phases->of.items[phases->of.count - 1];
    extend(phase, signals);
    /* The job's peak tells of a phase only when that phase raises it. */
    phases->unraised_bytes =
        fmax(phase->memory_peak_bytes, fmax(memory_bytes, signal_of(signals, "memory_cell_peak")));
    phase->memory_peak_bytes =
        fmax(phases->unraised_bytes, peak_bytes > phases->peak_bytes ? peak_bytes : NAN);
    phases->memory_bytes = memory_bytes;
    phases->peak_bytes = peak_bytes;
}

static double sum_of(const struct phase *phase, enum sum sum, double steps_per_unit)
{
    return phase->covered_s[sum] > 0 ? round(phase->sums[sum] * steps_per_unit) / steps_per_unit
                                     : NAN;
}

/* Once a phase may hold a peak that has no time, the peak of each is in doubt. */
static void withhold_last_rise(const struct phases *phases, json_t *list)
{
    size_t count = json_array_size(list), index;
    json_t *phase;
    if (count < 2 ||
        !(phases->of.items[phases->of.count - 1].memory_peak_bytes > phases->unraised_bytes))
        return;
    figure_put(json_array_get(list, count - 1), "memory_peak_bytes", phases->unraised_bytes);
    json_array_foreach (list, index, phase)
        json_object_set_new(
            json_object_at(phase, "lower_bounds"), "memory_peak_bytes",
            json_string("the job's peak fell between samples, in a phase that is not known"));
}

json_t *phases_describe(const struct phases *phases, const json_t *lower_bounds,
                        bool last_rise_has_no_time)
{
    json_t *list = json_array();
    EACH (phase, phases->of) {
        double wall_s = round((phase->to_s - phase->from_s) * 1e6) / 1e6;
        if (!*phase->name ||
            (phase == phases->of.items && (phases->of.count == 1 || wall_s < SHORTEST_START_S)))
            continue;
        json_t *out = json_pack("{s:o}", "name", json_printable(phase->name));
        figure_put(out, "from_seconds", phase->from_s);
        figure_put(out, "to_seconds", phase->to_s);
        figure_put(out, "wall_seconds", wall_s);
        figure_put(out, "cpu_seconds", sum_of(phase, CPU, 1e6));
        figure_put(out, "cpu_cores_mean", phase->sums[CPU] / phase->covered_s[CPU]);
        figure_put(out, "memory_peak_bytes", phase->memory_peak_bytes);
        figure_put(out, "io_read_bytes", sum_of(phase, READ, 1));
        figure_put(out, "io_write_bytes", sum_of(phase, WRITTEN, 1));
        figure_put(out, "gpu_utilization_mean", phase->sums[GPU] / phase->covered_s[GPU]);
        if (json_object_size(lower_bounds))
            json_object_set_new(out, "lower_bounds", json_deep_copy(lower_bounds));
        json_array_append_new(list, out);
    }
    if (last_rise_has_no_time)
        withhold_last_rise(phases, list);
    return list;
}

void phases_free(struct phases *phases)
{
    EACH (phase, phases->of)
        free(phase->name);
    free(phases->of.items);
}
