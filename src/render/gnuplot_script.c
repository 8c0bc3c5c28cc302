#include "render/gnuplot_script.h"

#include <math.h>
#include <string.h>

#define ONE_COLUMN_WIDTH 1100
#define TWO_COLUMN_WIDTH 1400
#define HEADING_HEIGHT 70
#define ROW_HEIGHT 300
#define HEAT_MAP_ROW_HEIGHT 460
#define MOST_PANELS_IN_ONE_COLUMN 3
#define PDF_ROWS_PER_PAGE 4
#define PIXELS_PER_INCH 110.0
#define PIXELS_PER_HEADING_CHARACTER 13

#define ZERO_WIDTH_SPACE "\xE2\x80\x8B"

#define PREAMBLE "# Run gnuplot on this file to draw the graph again, in the same folder.\n"

const struct output_kind gnuplot_script_kind = {"a script that jobstats saved", "#", PREAMBLE};

struct layout {
    size_t columns, panels_per_page;
    double width, height;
};

/* gnuplot runs what is between backquotes and expands @macros, also inside double quotes. An octal
 * escape is undone only after that, and takes in a fourth digit if one follows. */
void gnuplot_quote(struct buffer *out, const char *text, size_t max_characters)
{
    char *printable = text_make_printable(alloc_string(text));
    size_t characters = 0;
    bool escaped = false;
    buffer_append_byte(out, '"');
    for (const unsigned char *at = (unsigned char *)printable; *at; at++) {
        characters += (*at & 0xC0) != 0x80;
        if (characters > max_characters) {
            buffer_printf(out, "...");
            break;
        }
        escaped = strchr("\"'\\`@$#;", *at) || (escaped && *at >= '0' && *at <= '9');
        buffer_printf(out, escaped ? "\\%03o" : "%c", *at);
        /* The SVG terminal would pass "&#x" on as a character reference. */
        if (at[0] == '&' && at[1] == '#')
            buffer_printf(out, ZERO_WIDTH_SPACE);
    }
    buffer_append_byte(out, '"');
    free(printable);
}

void gnuplot_write_label(struct buffer *out, const struct gnuplot_place *place, const char *text,
                         double x, double y, size_t max_characters, const char *style)
{
    buffer_printf(out, "set label ");
    gnuplot_quote(out, text, max_characters);
    buffer_printf(out, " at screen %.5f, screen %.5f %s\n", x / place->page_width,
                  1 - y / place->page_height, style);
}

void gnuplot_script_write_preamble(struct buffer *out, const char *script_name,
                                   const char *picture_name)
{
    buffer_printf(out, PREAMBLE "script = ");
    gnuplot_quote(out, script_name, SIZE_MAX);
    buffer_printf(out, "\nsplit = strlen(ARG0) - strlen(script)\n"
                       "folder = split > 0 ? (ARG0[split + 1:] eq script ? ARG0[1:split] : \"\") : "
                       "\"\"\npicture = folder . ");
    gnuplot_quote(out, picture_name, SIZE_MAX);
    buffer_printf(out, "\nset output picture\n");
}

static double row_height(const struct figure *figure, size_t first, size_t columns)
{
    for (size_t i = first; i < first + columns && i < figure->charts.count; i++)
        if (figure->charts.items[i].heat_map)
            return HEAT_MAP_ROW_HEIGHT;
    return ROW_HEIGHT;
}

static struct layout plan_layout(const struct figure *figure)
{
    size_t count = figure->charts.count;
    struct layout layout = {.columns = count > MOST_PANELS_IN_ONE_COLUMN ? 2 : 1};
    layout.width = layout.columns == 1 ? ONE_COLUMN_WIDTH : TWO_COLUMN_WIDTH;
    layout.panels_per_page =
        figure->format == FIGURE_PDF ? PDF_ROWS_PER_PAGE * layout.columns : count;
    double page_height = 0;
    for (size_t i = 0; i < count; i += layout.columns) {
        if (i % layout.panels_per_page == 0)
            page_height = HEADING_HEIGHT;
        page_height += row_height(figure, i, layout.columns);
        layout.height = fmax(layout.height, page_height);
    }
    return layout;
}

static void plan_time_axis(const struct figure *figure, struct gnuplot_place *place)
{
    static const struct {
        double up_to_s, seconds;
        const char *name;
    } units[] = {{300, 1, "seconds"},
                 {3 * 3600, 60, "minutes"},
                 {5 * 86400, 3600, "hours"},
                 {INFINITY, 86400, "days"}};
    place->end_s = 1e-3;
    EACH (chart, figure->charts)
        place->end_s = fmax(place->end_s, trace_end_s(chart->trace));
    size_t unit = 0;
    while (place->end_s > units[unit].up_to_s)
        unit++;
    place->seconds_per_unit = units[unit].seconds;
    place->time_unit = units[unit].name;
}

/* The scales make the three formats look alike. */
static void write_terminal(struct buffer *out, enum figure_format format,
                           const struct layout *layout)
{
    buffer_printf(out, "set encoding utf8\nset terminal ");
    if (format == FIGURE_PDF)
        buffer_printf(out, "pdfcairo size %.2fin, %.2fin fontscale 0.66 linewidth 0.66",
                      layout->width / PIXELS_PER_INCH, layout->height / PIXELS_PER_INCH);
    else
        buffer_printf(out, "%s size %.0f, %.0f",
                      format == FIGURE_PNG ? "pngcairo" : "svg fontscale 1.33", layout->width,
                      layout->height);
    buffer_printf(out, " noenhanced background \"#ffffff\" font \"sans-serif,10\"\n");
}

static void write_heading(struct buffer *out, const struct figure *figure,
                          const struct gnuplot_place *place)
{
    size_t room = (size_t)place->page_width / PIXELS_PER_HEADING_CHARACTER;
    gnuplot_write_label(out, place, buffer_text(&figure->title).start, 24, 26, room,
                        "font \",15\" textcolor rgb \"#111111\"");
    gnuplot_write_label(out, place, buffer_text(&figure->subtitle).start, 24, 52, room * 3 / 2,
                        "textcolor rgb \"#555555\"");
}

/* Under cairo, gnuplot draws a glyph that the fonts lack as black bars across the page, and compute
 * nodes have few fonts. Latin, Greek, Cyrillic and common signs (U+2000 to U+22FF) stay. */
static void replace_rare_characters(struct buffer *script, size_t from)
{
    unsigned char *bytes = (unsigned char *)script->bytes;
    size_t length = from;
    bool rare = false;
    for (size_t i = from; i < script->length; i++) {
        bool continues = (bytes[i] & 0xC0) == 0x80;
        if (!continues)
            rare = bytes[i] > 0xD3 && !(bytes[i] == 0xE2 && bytes[i + 1] <= 0x8B);
        if (!rare || !continues)
            bytes[length++] = rare ? '?' : bytes[i];
    }
    buffer_resize(script, length);
}

void gnuplot_script_write(struct buffer *out, const struct figure *figure)
{
    size_t start = out->length;
    struct layout layout = plan_layout(figure);
    struct gnuplot_place place = {.page_width = layout.width,
                                  .page_height = layout.height,
                                  .width = layout.width / (double)layout.columns,
                                  .points = figure->points};
    plan_time_axis(figure, &place);
    write_terminal(out, figure->format, &layout);
    for (size_t i = 0; i < figure->charts.count; i++)
        gnuplot_chart_write_data(out, &figure->charts.items[i], i, &place);

    for (size_t i = 0; i < figure->charts.count; i++) {
        size_t column = i % layout.columns;
        if (i % layout.panels_per_page == 0) {
            buffer_printf(out, "%sset multiplot\n", i ? "unset multiplot\n" : "");
            write_heading(out, figure, &place);
            place.top = HEADING_HEIGHT;
        } else if (column == 0) {
            place.top += place.height;
        }
        place.left = (double)column * place.width;
        place.height = row_height(figure, i - column, layout.columns);
        gnuplot_chart_write(out, &figure->charts.items[i], i, &place);
    }
    buffer_printf(out, "unset multiplot\nunset output\n");
    if (figure->format != FIGURE_SVG)
        replace_rare_characters(out, start);
}
