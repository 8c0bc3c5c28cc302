#include "render/library_text.h"

#include <ctype.h>
#include <string.h>

void markdown_escape(struct buffer *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        bool is_in_word =
            at > text && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
        if (strchr("\\`*[]<>&|~", *at) || (*at == '_' && !is_in_word) ||
            (at == text && strchr("#-+", *at)))
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, (unsigned char)*at);
    }
}

static void write_metrics(struct buffer *out, const struct panel *panel)
{
    string_list seen = {0}; /* it borrows the names */
    EACH (measure, panel->measures) {
        for (size_t i = 0; i < measure_selection_count(measure); i++) {
            char *name = measure_selection(measure, i)->metric;
            if (!string_list_has(&seen, name))
                buffer_printf(out, "%s`%s`", seen.count ? ", " : "", name);
            *ARRAY_ADD(seen) = name;
        }
    }
    free(seen.items);
}

static void write_row(struct buffer *out, const struct panel *panel)
{
    buffer_printf(out, "| **");
    markdown_escape(out, panel->title);
    buffer_printf(out, "** `%s` | ", panel->key);
    markdown_escape(out, panel->unit);
    buffer_printf(out, " | ");
    markdown_escape(out, panel->description);
    buffer_printf(out, " | ");
    write_metrics(out, panel);
    buffer_printf(out, "%s |\n", panel->type == PANEL_FLAME ? "Stacks" : "");
}

static void write_heading(struct buffer *out, const char *marks, const char *name)
{
    buffer_printf(out, "%s%s ", out->length ? "\n" : "", marks);
    markdown_escape(out, name);
    buffer_append_byte(out, '\n');
}

void library_write_markdown(struct buffer *out, const struct library *library)
{
    const struct panel *previous = NULL;
    EACH (panel, library->panels) {
        bool starts_group = !previous || strcmp(previous->group, panel->group) != 0;
        if (starts_group)
            write_heading(out, "##", panel->group);
        if (starts_group || strcmp(previous->section, panel->section) != 0) {
            if (*panel->section)
                write_heading(out, "###", panel->section);
            buffer_printf(out,
                          "\n| Panel | Unit | How to read it | Metrics |\n|---|---|---|---|\n");
        }
        write_row(out, panel);
        previous = panel;
    }
}
