/* The summary's table of the functions that took the most time. */
#include <string.h>

#include "render/columns_text.h"
#include "render/summary_rows.h"

#define FUNCTIONS_SHOWN 10
/* Those of C++ templates can fill a screen. */
#define NAME_BYTES 100

const char *summary_name_kind(const char *kind)
{
    return strcmp(kind, "native") == 0       ? "native code"
           : strcmp(kind, "python-cpu") == 0 ? "Python, CPU time"
                                             : "Python, wall time";
}

static char *format_function(const json_t *function)
{
    const char *file = json_string_at(function, "file");
    const char *place = file ? basename(file) : json_string_at(function, "module");
    char name[NAME_BYTES];
    text_copy(text_of(json_string_at(function, "name")), name, sizeof name);
    return alloc_format(
        "%s\t%.1f%%\t%.1f%%\t%s\t%s", text_make_printable(name),
        100 * json_number_at(function, "self_share"), 100 * json_number_at(function, "total_share"),
        humanize_duration(json_number_at(function, "self_seconds")).text, place ? place : "");
}

void summary_rows_profile(struct buffer *out, const json_t *profile)
{
    if (!json_is_object(profile))
        return;
    buffer_printf(out, "\n");
    begin_row(out, "Profile");
    buffer_printf(out, "%s%s: %.0f samples, %.0f of them truncated; %.0f lost",
                  summary_name_kind(json_string_at(profile, "kind")),
                  json_is_true(json_object_get(profile, "node_wide")) ? " and the kernel" : "",
                  json_number_at(profile, "samples"), json_number_at(profile, "truncated_samples"),
                  json_number_at(profile, "lost_samples"));
    if (json_number_at(profile, "unseen_seconds") > 0)
        buffer_printf(out, ". Another %s of CPU time is not in them",
                      humanize_duration(json_number_at(profile, "unseen_seconds")).text);
    string_list rows = {0};
    const json_t *function;
    size_t index;
    json_array_foreach (json_object_get(profile, "top_functions"), index, function) {
        if (index == 0)
            *ARRAY_ADD(rows) = alloc_string("Function\tSelf\tTotal\tSelf time\tIn");
        if (index < FUNCTIONS_SHOWN && json_number_at(function, "self_seconds") > 0)
            *ARRAY_ADD(rows) = format_function(function);
    }
    text_write_table(out, &rows, 2);
}
