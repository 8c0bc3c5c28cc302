/* The summary's verdict, findings and request for the next run. */
#include <string.h>

#include "render/columns_text.h"
#include "render/summary_rows.h"

#define INDENT 4
#define NAMES_SHOWN 4

static void write_places(struct buffer *out, const json_t *finding, const json_t *summary)
{
    const json_t *places = json_object_get(finding, "recordings"), *place;
    const char *key = json_object_get(summary, "imbalance") ? "node" : "file";
    size_t index;
    json_array_foreach (places, index, place) {
        const json_t *recording = json_array_get(json_object_get(summary, "recordings"),
                                                 (size_t)json_integer_value(place));
        if (index < NAMES_SHOWN)
            buffer_printf(out, "%s%s", index ? " and " : ", ", json_string_at(recording, key));
    }
    if (json_array_size(places) > NAMES_SHOWN)
        buffer_printf(out, " and %zu more", json_array_size(places) - NAMES_SHOWN);
}

static void write_paragraph(struct buffer *out, const char *text)
{
    buffer_printf(out, "\n%*s", INDENT, "");
    text_write_wrapped(out, text, INDENT, TEXT_WIDTH);
}

static void write_finding(struct buffer *out, const json_t *finding, const json_t *summary)
{
    buffer_printf(out, "\n  %s %s [%s], %s to %s",
                  strcmp(json_string_at(finding, "severity"), "note") == 0 ? "-" : "!",
                  json_string_at(finding, "title"), json_string_at(finding, "id"),
                  humanize_duration(json_number_at(finding, "from_seconds")).text,
                  humanize_duration(json_number_at(finding, "to_seconds")).text);
    write_places(out, finding, summary);
    write_paragraph(out, json_string_at(finding, "evidence"));
    write_paragraph(out, json_string_at(finding, "advice"));
}

void summary_rows_advice(struct buffer *out, const json_t *summary)
{
    const json_t *next = json_object_get(summary, "next_run"), *item;
    size_t index;
    buffer_printf(out, "\n\nVerdict: ");
    text_write_wrapped(out, json_string_at(json_object_get(summary, "verdict"), "text"), INDENT,
                       TEXT_WIDTH);
    json_array_foreach (json_object_get(summary, "findings"), index, item)
        write_finding(out, item, summary);
    /* Not indented, since sbatch reads them only at the start of a line. */
    json_array_foreach (json_object_get(next, "lines"), index, item) {
        if (index == 0) {
            buffer_printf(out, "\n\nNext run: ");
            text_write_wrapped(out, json_string_at(next, "note"), INDENT, TEXT_WIDTH);
        }
        buffer_printf(out, "\n%s", json_string_value(item));
    }
}
