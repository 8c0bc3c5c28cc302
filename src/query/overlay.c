#include "query/overlay.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>

#include "base/text.h"

struct source {
    const struct overlay_node *node;
    size_t column;
};

void overlay_build(struct trace *out, const struct overlay_node *nodes, size_t count,
                   const char *const *names, size_t max_rows)
{
    ARRAY(struct source) sources = {0};
    double end_s = 0;
    size_t rows = 1;
    for (const struct overlay_node *node = nodes; node < nodes + count; node++) {
        end_s = fmax(end_s, node->offset_s + trace_end_s(node->trace));
        rows = node->trace->rows.count > rows ? node->trace->rows.count : rows;
        for (const char *const *name = names; *name; name++) {
            size_t place = trace_find(node->trace, *name);
            if (place == SIZE_MAX)
                continue;
            struct column column = node->trace->columns.items[place];
            snprintf(column.name, sizeof column.name, "%s_%zu", *name, (size_t)(node - nodes));
            text_copy(text_of(node->name), column.device, sizeof column.device);
            trace_add_column(out, &column);
            *ARRAY_ADD(sources) = (struct source){node, place};
        }
    }
    rows = rows < max_rows ? rows : max_rows;
    out->row_width_s = end_s / (double)rows;
    for (size_t i = 0; i < rows; i++) {
        struct trace_row row = {.begin_s = (double)i * out->row_width_s,
                                .end_s = (double)(i + 1) * out->row_width_s,
                                .cells = alloc_zeroed(sources.count, sizeof *row.cells)};
        EACH (source, sources)
            row.cells[source - sources.items] = trace_between(source->node->trace, source->column,
                                                              row.begin_s - source->node->offset_s,
                                                              row.end_s - source->node->offset_s);
        *ARRAY_ADD(out->rows) = row;
    }
    free(sources.items);
}
