/* Makes a measure's lines from the series of each host in turn. */
#include "cluster/folder/host_series.h"
#include "cluster/line_builder.h"

bool folder_measure(struct store *store, const struct measure *measure, const struct scope *scope,
                    struct store_lines *out, struct error *why)
{
    struct folder *folder = (struct folder *)store;
    file_selection files = {0};
    *out = (struct store_lines){0};
    if (!scope_check(scope, why) || !catalog_select(folder->catalog, scope, &files, why))
        return false;
    struct line_builder builder;
    line_builder_start(&builder, measure, scope, out);
    bool sound = true;
    for (file_selection host = {0}; sound && file_selection_next_host(&files, &host);) {
        host_series_list list = {0};
        sound = host_series_read(folder, measure, scope, host, &list, why);
        EACH (series, list) {
            sound = sound &&
                    line_builder_add(&builder, series->position, &series->keys, series->steps, why);
            string_list_free(&series->keys);
            free(series->steps);
        }
        free(list.items);
    }
    line_builder_finish(&builder);
    file_selection_free(&files);
    if (!sound)
        store_lines_free(out);
    return sound;
}
