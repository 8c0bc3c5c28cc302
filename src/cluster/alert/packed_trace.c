#include "cluster/alert/packed_trace.h"

#include <math.h>
#include <string.h>

/* So that the mean of two rows that last no time is a number. */
#define SMALLEST_WEIGHT_S 1e-9

/* One byte for each cell says whether these follow, or are those of the row before. */
struct packed_cell {
    float least, most, mean;
};

static bool is_same(double one, double other)
{
    return (float)one == (float)other || (isnan(one) && isnan(other));
}

void packed_trace_pack(struct trace *trace, struct buffer *out)
{
    EACH (row, trace->rows) {
        for (size_t i = 0; i < trace->columns.count; i++) {
            const struct trace_cell *cell = &row->cells[i];
            const struct trace_cell *before = row > trace->rows.items ? &row[-1].cells[i] : NULL;
            bool is_new = !before || !is_same(cell->least, before->least) ||
                          !is_same(cell->most, before->most) || !is_same(cell->mean, before->mean);
            struct packed_cell packed = {(float)cell->least, (float)cell->most, (float)cell->mean};
            buffer_append_byte(out, is_new);
            if (is_new)
                buffer_append(out, &packed, sizeof packed);
        }
    }
    EACH (row, trace->rows) {
        free(row->cells);
        row->cells = NULL;
    }
}

void packed_trace_unpack(struct trace *trace, struct buffer *packed)
{
    const char *next = packed->bytes;
    EACH (row, trace->rows) {
        row->cells = alloc_zeroed(trace->columns.count, sizeof *row->cells);
        for (size_t i = 0; i < trace->columns.count; i++) {
            struct packed_cell cell;
            if (*next++) {
                memcpy(&cell, next, sizeof cell);
                next += sizeof cell;
                row->cells[i] = (struct trace_cell){cell.least, cell.most, cell.mean, 0};
            } else {
                row->cells[i] = row[-1].cells[i];
            }
            row->cells[i].weight_s = row->end_s - row->begin_s + SMALLEST_WEIGHT_S;
        }
    }
    buffer_free(packed);
}
