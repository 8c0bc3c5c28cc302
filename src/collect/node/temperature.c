/* The temperatures of hwmon chips and of thermal zones. */
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "collect/collector.h"

#define CHIPS "/sys/class/hwmon"
#define ZONES "/sys/class/thermal"

struct chip {
    const char *folder;
    char *driver; /* may be NULL */
    char *id;
};

static char *make_label(char *text)
{
    for (char *at = text; at && *at; at++)
        *at = isalnum((unsigned char)*at) || *at == ':' ? (char)tolower((unsigned char)*at) : '_';
    return text;
}

/* The numbers of hwmon change between boots, so a chip is named after its bus and device. */
static struct chip identify(const char *folder)
{
    struct chip chip = {.folder = folder};
    chip.driver = make_label(file_read_line("%s/name", chip.folder));
    char *link = alloc_format("%s/device", chip.folder), device[PATH_MAX];
    char *last = realpath(link, device) ? strrchr(device, '/') : NULL;
    free(link);
    if (last && last != device) {
        *last = '_';
        chip.id = make_label(alloc_string(strrchr(device, '/') + 1));
    } else {
        chip.id = alloc_string(chip.driver && *chip.driver ? chip.driver : basename(folder));
    }
    return chip;
}

static bool put_sensor(const char *folder, const char *chip, const char *sensor,
                       struct snapshot *out)
{
    const char *const *labels = LABELS("chip", chip, "sensor", sensor);
    int64_t millidegrees;
    if (!file_read_integer(&millidegrees, "%s/%s_input", folder, sensor))
        return false;
    snapshot_put(out, METRIC_SENSOR_TEMPERATURE, labels, millidegrees);
    if (file_read_integer(&millidegrees, "%s/%s_max", folder, sensor))
        snapshot_put(out, METRIC_SENSOR_TEMPERATURE_MAX, labels, millidegrees);
    if (file_read_integer(&millidegrees, "%s/%s_crit", folder, sensor))
        snapshot_put(out, METRIC_SENSOR_TEMPERATURE_CRITICAL, labels, millidegrees);
    char *label = file_read_line("%s/%s_label", folder, sensor);
    if (label)
        snapshot_put(out, METRIC_SENSOR_LABEL,
                     LABELS("chip", chip, "label", label, "sensor", sensor), 1);
    free(label);
    return true;
}

/* Older drivers keep their files with the device. */
static bool put_chip(const struct chip *chip, const char *id, struct snapshot *out)
{
    static const char *const places[] = {"", "/device"};
    bool any = false;
    for (size_t i = 0; !any && i < COUNT_OF(places); i++) {
        char *folder = alloc_format("%s%s", chip->folder, places[i]);
        string_list inputs = file_list("temp[0-9]*_input", "%s", folder);
        EACH (input, inputs) {
            *strrchr(*input, '_') = '\0';
            any |= put_sensor(folder, id, *input, out);
        }
        string_list_free(&inputs);
        free(folder);
    }
    if (any && chip->driver && *chip->driver)
        snapshot_put(out, METRIC_SENSOR_CHIP, LABELS("chip", id, "chip_name", chip->driver), 1);
    return any;
}

static bool put_chips(const char *root, struct snapshot *out)
{
    string_list folders = file_list_paths("hwmon*", "%s" CHIPS, root);
    ARRAY(struct chip) chips = {0};
    EACH (folder, folders)
        *ARRAY_ADD(chips) = identify(*folder);
    bool any = false;
    EACH (chip, chips) {
        /* Chips on one device are told apart by their driver's name, or failing that by number. */
        bool shares_id = false, shares_driver = !chip->driver;
        EACH (other, chips) {
            if (other != chip && strcmp(other->id, chip->id) == 0) {
                shares_id = true;
                shares_driver |=
                    chip->driver && other->driver && strcmp(other->driver, chip->driver) == 0;
            }
        }
        char *id = shares_id ? alloc_format("%s_%s", chip->id,
                                            shares_driver ? basename(chip->folder) : chip->driver)
                             : alloc_string(chip->id);
        any |= put_chip(chip, id, out);
        free(id);
    }
    EACH (chip, chips) {
        free(chip->driver);
        free(chip->id);
    }
    free(chips.items);
    string_list_free(&folders);
    return any;
}

static bool put_zones(const char *root, struct snapshot *out)
{
    string_list zones = file_list_paths("thermal_zone*", "%s" ZONES, root);
    bool any = false;
    EACH (zone, zones) {
        char *type = file_read_line("%s/type", *zone);
        int64_t millidegrees;
        if (type && file_read_integer(&millidegrees, "%s/temp", *zone)) {
            snapshot_put(out, METRIC_ZONE_TEMPERATURE,
                         LABELS("type", type, "zone", basename(*zone) + strlen("thermal_zone")),
                         millidegrees);
            any = true;
        }
        free(type);
    }
    string_list_free(&zones);
    return any;
}

static bool sample_temperature(void *state, struct tick *tick, struct error *why)
{
    (void)state;
    bool has_chips = put_chips(tick->env->root, tick->out),
         has_zones = put_zones(tick->env->root, tick->out);
    if (has_chips || has_zones)
        return true;
    error_coded(why, REASON_NO_HARDWARE, "no temperature sensor is listed in " CHIPS " or " ZONES);
    return error_advise(why,
                        "unless this is a virtual machine, load the coretemp or k10temp module");
}

const struct collector temperature_collector = {
    .name = "temperature",
    .about = "temperatures of CPUs, disks and the board",
    .headline_metrics = METRICS(METRIC_SENSOR_TEMPERATURE),
    .may_block = true, /* sensors answer over slow buses, or through firmware */
    .sample = sample_temperature,
};
