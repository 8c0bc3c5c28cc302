#include "render/report_page.h"

#include <string.h>

#include "config/built_in.h"
#include "jobvitals/version.h"

#define DOCTYPE "<!doctype html>"
#define GENERATOR "<meta name=\"generator\" content=\"jobvitals "

const struct output_kind report_page_kind = {"a jobvitals report", DOCTYPE, GENERATOR};

void report_page_escape(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<&\"", *text))
            buffer_printf(out, *text == '<' ? "&lt;" : *text == '&' ? "&amp;" : "&quot;");
        else
            buffer_append(out, text, 1);
    }
}

/* Nothing but a "<" can end a script early, and in JSON it only stands in strings. */
static int write_json(const char *bytes, size_t length, void *out)
{
    for (const char *bracket; (bracket = memchr(bytes, '<', length));) {
        buffer_append(out, bytes, (size_t)(bracket - bytes));
        buffer_printf(out, "\\u003c");
        length -= (size_t)(bracket + 1 - bytes);
        bytes = bracket + 1;
    }
    buffer_append(out, bytes, length);
    return 0;
}

void report_page_write(struct buffer *out, const char *title, const char *plain,
                       const json_t *model)
{
    buffer_printf(
        out, DOCTYPE
        "\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n" GENERATOR
            JOBVITALS_VERSION "\">\n"
        "<link rel=\"icon\" href=\"data:,\">\n<title>");
    report_page_escape(out, title);
    buffer_printf(out, " - jobvitals</title>\n<style>%s</style>\n</head>\n<body>\n<noscript><pre>",
                  built_in_styles);
    report_page_escape(out, plain);
    buffer_printf(out,
                  "</pre></noscript>\n<script id=\"jobvitals-data\" type=\"application/json\">");
    json_dump_callback(model, write_json, out, JSON_COMPACT | JSON_REAL_PRECISION(13));
    buffer_printf(out, "</script>\n<script>");
    buffer_append(out, built_in_script, strlen(built_in_script));
    buffer_printf(out, "</script>\n<script>jobvitals.showPage()</script>\n</body>\n</html>\n");
}
