#include "insight/fleet.h"

#include <string.h>

#include "base/number.h"
#include "base/parallel.h"
#include "insight/fleet_heat_map.h"
#include "insight/fleet_measures.h"

#define HOUR_S 3600.0

struct gpu_time {
    double known_s, busy_s;
};

struct fleet {
    struct store *store;
    struct scope whole;
    json_t *hosts; /* their rows, by name */
    size_t boards;
    bool has_instances;
    double price;
    json_t *out;
    bool has_figures;
    /* As the hosts describe themselves today, and the heat map that is right if that held. */
    size_t listed_boards;
    bool lists_instances;
    json_t *early_heat_map;
    struct error *why;
};

static json_t *count_boards(struct fleet *fleet, const json_t *gpus)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++)
        count += !json_is_true(json_object_get(json_array_get(gpus, i), "is_instance"));
    fleet->listed_boards += count;
    fleet->lists_instances |= count < json_array_size(gpus);
    return json_integer((json_int_t)count);
}

/* A new array of their rows, as yet without figures. */
static json_t *list_hosts(struct fleet *fleet)
{
    json_t *known = fleet->store->methods->hosts(fleet->store, fleet->why), *host;
    json_t *rows = known ? json_array() : NULL;
    size_t index;
    json_array_foreach (known, index, host) {
        if (!scope_has_host(&fleet->whole, json_string_at(host, "host")))
            continue;
        json_t *row =
            json_pack("{s:o}", "gpus", count_boards(fleet, json_object_get(host, "gpus")));
        for (const char *const *key = LABELS("host", "cpus", "memory_bytes"); *key; key++)
            json_object_set_new(row, *key, json_deep_copy(json_object_get(host, *key)));
        json_put_number(row, "last_seen", json_number_at(host, "last"));
        for (const char *const *key =
                 LABELS("cpu_utilization", "memory_utilization", "gpu_utilization",
                        "gpu_sm_activity", "gpu_hours", "idle_gpu_hours", "idle_cost");
             *key; key++)
            json_put_number(row, *key, NAN);
        json_object_set(fleet->hosts, json_string_at(host, "host"), row);
        json_array_append_new(rows, row);
    }
    json_decref(known);
    return rows;
}

static void put_column(const struct fleet *fleet, const char *key, const struct store_lines *found)
{
    EACH (line, found->lines)
        json_put_number(json_object_get(fleet->hosts, line->keys.items[0]), key, line->values[0]);
}

static void add_line(struct gpu_time *time, const struct store_line *line)
{
    time->known_s += line->covered_s[0];
    time->busy_s += line->covered_s[0] * line->values[0];
}

/* Where the devices from `start` on stop being of one host, or of one board. */
static size_t end_of_run(const line_pair_list *devices, size_t start, enum fleet_detail keys)
{
    size_t end = start;
    while (end < devices->count &&
           store_line_compare(devices->items[end].line, devices->items[start].line, keys) == 0)
        end++;
    return end;
}

/* Instances run side by side, so together they stand for their board, once. Where there is no
 * utilisation, as in MIG mode, SM activity takes its place. */
static struct gpu_time take_board(struct fleet *fleet, const line_pair_list *devices, size_t *next,
                                  struct gpu_time *activity)
{
    struct gpu_time whole = {0}, parts = {0}, own = {0};
    double longest_part_s = 0;
    for (size_t end = end_of_run(devices, *next, FLEET_BY_GPU); *next < end; ++*next) {
        const struct line_pair *device = &devices->items[*next];
        const struct store_line *line = device->line;
        if (device->second)
            add_line(activity, device->second);
        struct text uuid = text_of(line->keys.items[2]);
        bool is_instance = text_skip_prefix(&uuid, MEASURE_INSTANCE_PREFIX);
        bool is_part = line == device->second || is_instance;
        if (is_part && !is_instance)
            add_line(&own, line);
        add_line(is_part ? &parts : &whole, line);
        longest_part_s = fmax(longest_part_s, is_part ? line->covered_s[0] : 0);
    }
    double rest_s = (double)(fleet->whole.to_s - fleet->whole.from_s) - whole.known_s;
    double parts_s = fmin(longest_part_s, rest_s);
    if (own.known_s >= FLEET_WHOLE_TIME_RATIO * longest_part_s)
        parts = own;
    if (parts_s > 0) {
        whole.known_s += parts_s;
        whole.busy_s += parts_s * parts.busy_s / parts.known_s;
    }
    fleet->has_instances |= longest_part_s > 0;
    fleet->boards++;
    return whole;
}

static void put_gpu_time(json_t *out, struct gpu_time time, double price)
{
    double idle_hours = fmax(time.known_s - time.busy_s, 0) / HOUR_S;
    json_put_number(out, "gpu_utilization", time.busy_s / time.known_s);
    json_put_number(out, "gpu_hours", time.known_s / HOUR_S);
    json_put_number(out, "idle_gpu_hours", idle_hours);
    json_put_number(out, "idle_cost", idle_hours * price);
}

static struct gpu_time put_hosts_gpus(struct fleet *fleet, const line_pair_list *devices,
                                      double price)
{
    struct gpu_time all = {0};
    for (size_t next = 0; next < devices->count;) {
        json_t *row = json_object_get(fleet->hosts, devices->items[next].line->keys.items[0]);
        struct gpu_time time = {0}, activity = {0};
        for (size_t end = end_of_run(devices, next, FLEET_BY_HOST); next < end;) {
            struct gpu_time board = take_board(fleet, devices, &next, &activity);
            time.known_s += board.known_s;
            time.busy_s += board.busy_s;
        }
        put_gpu_time(row, time, price);
        json_put_number(row, "gpu_sm_activity", activity.busy_s / activity.known_s);
        all.known_s += time.known_s;
        all.busy_s += time.busy_s;
    }
    return all;
}

/* Only the store knows in which minutes a board's instances stood for it. */
static bool put_activity_of_boards(const struct fleet *fleet)
{
    struct measure measure = fleet_gpu_sm_activity(FLEET_BY_HOST);
    struct store_lines found;
    if (!store_measures(fleet->store, &measure, 1, &fleet->whole, &found, fleet->why))
        return false;
    put_column(fleet, "gpu_sm_activity", &found);
    store_lines_free(&found);
    return true;
}

static bool put_figures(struct fleet *fleet)
{
    enum {
        CPU,
        MEMORY,
        LOAD,
        ACTIVITY,
        MEASURES
    };
    const struct measure measures[MEASURES] = {[CPU] = fleet_cpu_utilization(),
                                               [MEMORY] = fleet_memory_utilization(),
                                               [LOAD] = fleet_gpu_utilization(FLEET_BY_DEVICE),
                                               [ACTIVITY] = fleet_gpu_sm_activity(FLEET_BY_DEVICE)};
    struct store_lines found[MEASURES];
    if (!store_measures(fleet->store, measures, MEASURES, &fleet->whole, found, fleet->why))
        return false;
    put_column(fleet, "cpu_utilization", &found[CPU]);
    put_column(fleet, "memory_utilization", &found[MEMORY]);
    line_pair_list devices = store_lines_pair(&found[LOAD], &found[ACTIVITY], FLEET_BY_DEVICE);
    put_gpu_time(fleet->out, put_hosts_gpus(fleet, &devices, fleet->price), fleet->price);
    free(devices.items);
    for (size_t i = 0; i < MEASURES; i++)
        store_lines_free(&found[i]);
    return !fleet->has_instances || put_activity_of_boards(fleet);
}

static void make_half(void *context, void *is_heat_map)
{
    struct fleet *fleet = context;
    struct error ignored;
    if (!*(const bool *)is_heat_map)
        fleet->has_figures = put_figures(fleet);
    else
        fleet->early_heat_map = fleet_heat_map(fleet->store, &fleet->whole, fleet->listed_boards,
                                               fleet->lists_instances, &ignored);
}

/* The heat map's form depends on what the figures find. For a large fleet, it is made at the same
 * time from what the hosts list, and again if that proves wrong. */
static bool put_figures_and_heat_map(struct fleet *fleet)
{
    bool halves[] = {false, true}, is_large = fleet->listed_boards > FLEET_HEAT_MAP_ROWS;
    parallel_for_each(halves, is_large ? 2 : 1, sizeof *halves, true, make_half, fleet);
    json_t *heat_map = fleet->early_heat_map;
    if (!fleet->has_figures || !heat_map || fleet->boards <= FLEET_HEAT_MAP_ROWS ||
        fleet->has_instances != fleet->lists_instances) {
        json_decref(heat_map);
        heat_map = fleet->has_figures ? fleet_heat_map(fleet->store, &fleet->whole, fleet->boards,
                                                       fleet->has_instances, fleet->why)
                                      : NULL;
    }
    return json_object_set_new(fleet->out, "heat_map", heat_map) == 0;
}

json_t *fleet_json(struct store *store, const struct scope *scope, double price_per_gpu_hour,
                   struct error *why)
{
    struct fleet fleet = {.store = store, .whole = *scope, .price = price_per_gpu_hour, .why = why};
    fleet.whole.step_s = 0;
    if (!scope_check(&fleet.whole, why))
        return NULL;
    fleet.whole.from_s -= scope->from_s % 60;
    fleet.whole.to_s = (scope->to_s + 59) / 60 * 60;
    fleet.hosts = json_object();
    json_t *out = fleet.out = json_pack("{s:I, s:I, s:o}", "from", (json_int_t)fleet.whole.from_s,
                                        "to", (json_int_t)fleet.whole.to_s, "price_per_gpu_hour",
                                        json_measure(price_per_gpu_hour));
    bool sound = json_object_set_new(out, "hosts", list_hosts(&fleet)) == 0 &&
                 put_figures_and_heat_map(&fleet);
    json_decref(fleet.hosts);
    if (!sound)
        json_decref(out);
    return sound ? out : NULL;
}
