/* A measure's lines from stored rows, host by host, by the same rules as from a folder. */
#include <endian.h>
#include <string.h>

#include "base/number.h"
#include "cluster/clickhouse/series_rows.h"
#include "cluster/line_builder.h"
#include "query/matching.h"

/* A stored series that a selection takes. Those of one identity are copies of each other. */
struct use {
    uint32_t identity;
    size_t position;
    const struct stored_series *stored;
};

/* One series in one slot. */
struct slot_cell {
    uint32_t slot; /* counted from the range's first */
    struct overlap overlap;
};

/* One series of a selection: its uses, and its cells, which leave the coarse rollups out. */
struct identity {
    size_t first_use, use_end, first_cell, cell_end;
    struct board_place place;
};

/* One board in one slot. */
struct board_cell {
    double own_s, longest_instance_s, instances_s;
};

struct host_pass {
    const struct measure *measure;
    const struct scope *scope;
    uint32_t slot_s, first_s; /* the second is where the first slot starts */
    /* By slot: the place of its cell plus 1, or 0. It is all 0 between uses, so the work depends
     * only on the rows, however long the range is. */
    uint32_t *places;
    uint32_t *longest; /* likewise, the row that counts among those of one array */
    struct tally *steps;
    ARRAY(struct use) uses;
    ARRAY(struct identity) identities;
    ARRAY(struct slot_cell) cells;
};

static double real_at(const unsigned char *reals, size_t row)
{
    uint64_t bits;
    double value;
    memcpy(&bits, reals + row * sizeof bits, sizeof bits);
    bits = le64toh(bits);
    memcpy(&value, &bits, sizeof value);
    return value;
}

static struct tally tally_at(const struct stored_series *stored, size_t row)
{
    return (struct tally){real_at(stored->amounts, row), real_at(stored->seconds, row)};
}

static int compare_uses(const void *a, const void *b)
{
    const struct use *one = a, *other = b;
    return COMPARE(one->identity, other->identity);
}

static void find_uses(struct host_pass *pass, const struct stored_series *first,
                      const struct stored_series *end)
{
    const struct measure *measure = pass->measure;
    struct intern identities = {0};
    struct buffer name = {0};
    bool counts_boards = measure_counts_boards(measure);
    pass->uses.count = 0;
    for (const struct stored_series *one = first; one < end; one++) {
        for (size_t i = 0; i < measure_selection_count(measure); i++) {
            if ((one->kind == ROW_OF_BOARD && !counts_boards) ||
                !matching_takes(measure, i, pass->scope, &one->origin, &one->series))
                continue;
            matching_identity(&name, measure, i, &one->origin, &one->series);
            *ARRAY_ADD(pass->uses) =
                (struct use){intern_add(&identities, name.bytes, name.length), i, one};
        }
    }
    ARRAY_SORT(pass->uses, compare_uses);
    buffer_free(&name);
    intern_free(&identities);
}

static uint32_t slot_at(const struct host_pass *pass, const struct stored_series *stored,
                        size_t row)
{
    return (stored_series_slot_s(stored, row) - pass->first_s) / pass->slot_s;
}

/* A minute that was sent before it was over is there twice until the server has merged its parts.
 */
static void add_cells(struct host_pass *pass, const struct stored_series *stored)
{
    for (uint32_t row = 0; row < stored->count; row++) {
        uint32_t *longest = &pass->longest[slot_at(pass, stored, row)];
        if (!*longest || real_at(stored->seconds, row) > real_at(stored->seconds, *longest - 1))
            *longest = row + 1;
    }
    ARRAY_RESERVE(pass->cells, pass->cells.count + stored->count);
    for (uint32_t row = 0; row < stored->count; row++) {
        uint32_t slot = slot_at(pass, stored, row);
        if (pass->longest[slot] != row + 1)
            continue;
        pass->longest[slot] = 0;
        if (!pass->places[slot]) {
            pass->cells.items[pass->cells.count++] = (struct slot_cell){.slot = slot};
            pass->places[slot] = (uint32_t)pass->cells.count;
        }
        overlap_add(&pass->cells.items[pass->places[slot] - 1].overlap, tally_at(stored, row),
                    stored->recording);
    }
}

static int64_t start_of(const struct host_pass *pass, const struct slot_cell *cell)
{
    return pass->first_s + (int64_t)cell->slot * pass->slot_s;
}

/* Gives each identity its cells, in which overlapping recordings count once. */
static void count_once(struct host_pass *pass)
{
    const struct scope *scope = pass->scope;
    struct intern boards = {0};
    pass->identities.count = pass->cells.count = 0;
    for (size_t next = 0; next < pass->uses.count;) {
        const struct use *first = &pass->uses.items[next];
        struct identity one = {.first_use = next, .first_cell = pass->cells.count};
        for (; next < pass->uses.count && pass->uses.items[next].identity == first->identity;
             next++)
            if (pass->uses.items[next].stored->kind == ROW_OF_RECORDING)
                add_cells(pass, pass->uses.items[next].stored);
        one.use_end = next;
        one.cell_end = pass->cells.count;
        for (size_t i = one.first_cell; i < one.cell_end; i++) {
            struct slot_cell *cell = &pass->cells.items[i];
            int64_t start_s = start_of(pass, cell);
            int64_t length_s =
                min64(start_s + pass->slot_s, scope->to_s) - max64(start_s, scope->from_s);
            cell->overlap.tally = overlap_count(&cell->overlap, (double)length_s);
            pass->places[cell->slot] = 0;
        }
        one.place = matching_board(&boards, pass->measure, first->position, &first->stored->origin,
                                   &first->stored->series);
        *ARRAY_ADD(pass->identities) = one;
    }
    intern_free(&boards);
}

#define EACH_CELL_OF_BOARD(one, cell, pass, wanted)                                                \
    EACH (one, (pass)->identities)                                                                 \
        for (struct slot_cell *cell = (pass)->cells.items + (one)->first_cell;                     \
             (one)->place.board == (wanted) && (cell) < (pass)->cells.items + (one)->cell_end;     \
             (cell)++)

/* A board's instances together count for as long as the longest, unless the board has data. */
static void count_board_once(struct host_pass *pass, size_t board)
{
    struct board_cell *totals = alloc_zeroed(pass->cells.count + 1, sizeof *totals);
    uint32_t count = 0;
    EACH_CELL_OF_BOARD(one, cell, pass, board)
    {
        if (!pass->places[cell->slot])
            pass->places[cell->slot] = ++count;
        struct board_cell *all = &totals[pass->places[cell->slot]];
        double duration_s = cell->overlap.tally.duration_s;
        *(one->place.is_instance ? &all->instances_s : &all->own_s) += duration_s;
        if (one->place.is_instance)
            all->longest_instance_s = fmax(all->longest_instance_s, duration_s);
    }
    EACH_CELL_OF_BOARD(one, cell, pass, board)
    {
        const struct board_cell *all = &totals[pass->places[cell->slot]];
        struct tally share = {0};
        if (!(all->own_s > 0) && all->instances_s > 0)
            tally_add(&share, cell->overlap.tally, all->longest_instance_s / all->instances_s);
        if (one->place.is_instance)
            cell->overlap.tally = share;
    }
    EACH_CELL_OF_BOARD(one, cell, pass, board)
    {
        pass->places[cell->slot] = 0;
        one->place.is_instance = false;
    }
    free(totals);
}

static bool add_to_lines(struct host_pass *pass, const struct identity *one,
                         struct line_builder *builder, struct error *why)
{
    uint32_t origin_s = (uint32_t)builder->out->first_s, step_s = (uint32_t)pass->scope->step_s;
    memset(pass->steps, 0, builder->out->steps * sizeof *pass->steps);
    for (size_t i = one->first_cell; i < one->cell_end; i++) {
        const struct slot_cell *cell = &pass->cells.items[i];
        size_t step = step_s ? ((uint32_t)start_of(pass, cell) - origin_s) / step_s : 0;
        tally_add(&pass->steps[step], cell->overlap.tally, 1);
    }
    for (size_t i = one->first_use; i < one->use_end; i++) {
        const struct stored_series *stored = pass->uses.items[i].stored;
        for (size_t row = 0; stored->kind != ROW_OF_RECORDING && row < stored->count; row++) {
            size_t step = step_s ? (stored_series_slot_s(stored, row) - origin_s) / step_s : 0;
            tally_add(&pass->steps[step], tally_at(stored, row), 1);
        }
    }
    const struct use *use = &pass->uses.items[one->first_use];
    string_list keys = matching_keys(pass->measure, &use->stored->origin, &use->stored->series);
    bool fits = line_builder_add(builder, use->position, &keys, pass->steps, why);
    string_list_free(&keys);
    return fits;
}

bool series_rows_make_lines(const struct series_rows *rows, const struct measure *measure,
                            const struct scope *scope, struct store_lines *out, struct error *why)
{
    struct host_pass pass = {measure, scope, .slot_s = (uint32_t)scope_slot_s(scope)};
    pass.first_s = (uint32_t)(scope->from_s - scope->from_s % pass.slot_s);
    size_t slots = (size_t)(scope->to_s - pass.first_s) / pass.slot_s + 1;
    pass.places = alloc_zeroed(slots, sizeof *pass.places);
    pass.longest = alloc_zeroed(slots, sizeof *pass.longest);
    pass.steps = alloc_zeroed(scope_steps(scope), sizeof *pass.steps);
    struct line_builder builder;
    line_builder_start(&builder, measure, scope, out);
    bool fits = true;
    for (size_t first = 0, end = 0; fits && first < rows->series.count; first = end) {
        const struct stored_series *all = rows->series.items;
        while (end < rows->series.count && all[end].host == all[first].host)
            end++;
        find_uses(&pass, all + first, all + end);
        count_once(&pass);
        EACH (one, pass.identities)
            if (one->place.is_instance && one->first_cell < one->cell_end)
                count_board_once(&pass, one->place.board);
        EACH (one, pass.identities)
            fits = fits && add_to_lines(&pass, one, &builder, why);
    }
    line_builder_finish(&builder);
    free(pass.places);
    free(pass.longest);
    free(pass.steps);
    free(pass.uses.items);
    free(pass.identities.items);
    free(pass.cells.items);
    return fits;
}
