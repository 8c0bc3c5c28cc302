/* The energy of the CPUs and their memory, from the powercap interface. */
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/collector.h"

#define ZONES "/sys/class/powercap"
/* A fall that would take more power than this to be a wrap is a reset. */
#define MOST_WATTS 5000
/* If this could fill the counter between two readings, whole wraps can go unseen. */
#define LIKELY_MOST_WATTS 1000

static const struct {
    const char *name;
    enum metric_id metric;
} domains[] = {{"package", METRIC_RAPL_PACKAGE},
               {"core", METRIC_RAPL_CORE},
               {"uncore", METRIC_RAPL_UNCORE},
               {"dram", METRIC_RAPL_DRAM},
               {"psys", METRIC_RAPL_PLATFORM}};

struct zone {
    int fd;
    size_t domain, series;
    bool has_read;
    int64_t range_uj, raw_uj, total_uj, read_ns;
};

struct rapl {
    ARRAY(struct zone) zones;
};

/* Zones are named "package-1", or plain "dram" and then numbered in the order that they come. */
static char *index_of(const struct rapl *rapl, size_t domain, struct text after_name)
{
    struct text number;
    if (text_split(&after_name, '-', &number))
        return alloc_format("%.*s", (int)number.length, number.start);
    size_t earlier = 0;
    EACH (zone, rapl->zones)
        earlier += zone->domain == domain;
    return alloc_format("%zu", earlier);
}

/* False, with errno set, if the zone's counter cannot be read. */
static bool add_zone(struct rapl *rapl, const char *path, struct text name, struct snapshot *out)
{
    struct text kind = {0};
    struct zone zone = {0};
    text_split(&name, '-', &kind);
    while (zone.domain < COUNT_OF(domains) && !text_equals(kind, domains[zone.domain].name))
        zone.domain++;
    if (zone.domain == COUNT_OF(domains))
        return true;
    zone.fd = file_open("%s/energy_uj", path);
    if (zone.fd < 0)
        return false;
    file_read_integer(&zone.range_uj, "%s/max_energy_range_uj", path);
    char *index = index_of(rapl, zone.domain, name);
    zone.series =
        snapshot_define(out, domains[zone.domain].metric, LABELS("index", index, "path", path));
    /* A second way to the same counter. */
    out->series.items[zone.series].stacked = strstr(basename(path), "mmio") != NULL;
    free(index);
    *ARRAY_ADD(rapl->zones) = zone;
    return true;
}

static void close_rapl(void *state)
{
    struct rapl *rapl = state;
    EACH (zone, rapl->zones)
        file_close(&zone->fd);
    free(rapl->zones.items);
}

static bool open_rapl(void *state, struct tick *tick, struct error *why)
{
    struct rapl *rapl = state;
    string_list paths = file_list_paths("*rapl*:*", "%s" ZONES, tick->env->root);
    bool is_denied = false;
    EACH (path, paths) {
        char *title = file_read_line("%s/name", *path);
        is_denied |= title && !add_zone(rapl, *path, text_of(title), tick->out) && errno == EACCES;
        free(title);
    }
    string_list_free(&paths);
    if (rapl->zones.count)
        return true;
    error_coded(why, is_denied ? REASON_NO_PERMISSION : REASON_NO_HARDWARE,
                is_denied ? "only root may read the energy counters in " ZONES
                          : ZONES " lists no energy counter");
    return error_advise(
        why, is_denied
                 ? "make " ZONES "/*/energy_uj readable; it is closed because power "
                   "readings can leak keys (CVE-2020-8694)"
                 : "unless this is a virtual machine or an Arm, load the intel_rapl_msr module");
}

/* The hardware's counter wraps every few minutes, so ours carries on past it. */
static void advance(struct zone *zone, int64_t raw_uj, int64_t now_ns)
{
    int64_t growth_uj = zone->has_read ? raw_uj - zone->raw_uj : raw_uj;
    if (growth_uj < 0) {
        growth_uj += zone->range_uj;
        double most_uj = MOST_WATTS * ((double)(now_ns - zone->read_ns) / 1e3 + 1e3);
        growth_uj = growth_uj >= 0 && (double)growth_uj <= most_uj ? growth_uj : 0;
    }
    zone->total_uj += growth_uj;
    zone->raw_uj = raw_uj;
    zone->read_ns = now_ns;
    zone->has_read = true;
}

static bool sample_rapl(void *state, struct tick *tick, struct error *why)
{
    struct rapl *rapl = state;
    bool any = false;
    EACH (zone, rapl->zones) {
        int64_t raw_uj;
        struct text number = file_reread_text(zone->fd, &tick->scratch);
        if (text_integer(&number, &raw_uj) && raw_uj >= 0) {
            if (zone->has_read && zone->range_uj &&
                (tick->now_ns - zone->read_ns) / NS_PER_US * LIKELY_MOST_WATTS > zone->range_uj &&
                !json_object_get(tick->out->meta, "energy_can_have_wrapped"))
                json_object_set_new(snapshot_edit_meta(tick->out), "energy_can_have_wrapped",
                                    json_true());
            advance(zone, raw_uj, tick->now_ns);
            snapshot_set(tick->out, zone->series, zone->total_uj);
            any = true;
        }
    }
    return any || error_set(why, "the energy counters in " ZONES " give no number");
}

const struct collector rapl_collector = {
    .name = "rapl",
    .about = "energy of the CPUs and memory",
    .headline_metrics = METRICS(METRIC_RAPL_PACKAGE),
    .when_off = REASON_COLLECTOR_OFF,
    .state_bytes = sizeof(struct rapl),
    .open = open_rapl,
    .sample = sample_rapl,
    .close = close_rapl,
};
