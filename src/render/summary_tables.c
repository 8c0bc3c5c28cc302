/* The summary's tables of phases and of nodes. */
#include <stdio.h>

#include "render/columns_text.h"
#include "render/summary_rows.h"

#define PHASES_SHOWN 20

static struct phrase percent(double ratio)
{
    struct phrase out;
    snprintf(out.text, sizeof out.text, "%.0f%%", 100 * ratio);
    return out;
}

static struct phrase cores(double count)
{
    return humanize_number(count, 2);
}

struct table_column {
    const char *heading, *key;
    struct phrase (*format)(double);
};

static const struct table_column columns[] = {
    {"Wall time", "wall_seconds", humanize_duration},
    {"Cores", "cpu_cores_mean", cores},
    {"CPU use", "cpu_efficiency", percent},
    {"Peak memory", "memory_peak_bytes", humanize_bytes},
    {"Read", "io_read_bytes", humanize_bytes},
    {"Written", "io_write_bytes", humanize_bytes},
    {"GPU", "gpu_utilization_mean", percent},
};

static bool any_has(const json_t *items, const char *key)
{
    const json_t *item;
    size_t index;
    json_array_foreach (items, index, item)
        if (has(item, key))
            return true;
    return false;
}

static void write_table(struct buffer *out, const char *heading, const json_t *items,
                        const char *name_key, size_t most)
{
    string_list rows = {0};
    bool is_shown[COUNT_OF(columns)];
    for (size_t k = 0; k < COUNT_OF(columns); k++)
        is_shown[k] = any_has(items, columns[k].key);
    for (size_t i = 0; i <= json_array_size(items) && i <= most; i++) {
        const json_t *item = i ? json_array_get(items, i - 1) : NULL;
        struct buffer row = {0};
        buffer_printf(&row, "%s", item ? json_string_at(item, name_key) : heading);
        for (size_t k = 0; k < COUNT_OF(columns); k++)
            if (is_shown[k])
                buffer_printf(&row, "\t%s%s", bound_of(item, columns[k].key),
                              !item ? columns[k].heading
                              : has(item, columns[k].key)
                                  ? columns[k].format(json_number_at(item, columns[k].key)).text
                                  : "-");
        *ARRAY_ADD(rows) = row.bytes;
    }
    buffer_printf(out, "\n");
    text_write_table(out, &rows, 2);
    if (json_array_size(items) > most)
        buffer_printf(out, "\n  and %zu more, which `jobvitals summary --json` lists",
                      json_array_size(items) - most);
}

void summary_rows_phases(struct buffer *out, const json_t *phases)
{
    if (json_array_size(phases))
        write_table(out, "Phase", phases, "name", PHASES_SHOWN);
}

void summary_rows_nodes(struct buffer *out, const json_t *summary)
{
    write_table(out, "Node", json_object_get(summary, "recordings"), "node", SIZE_MAX - 1);
}
