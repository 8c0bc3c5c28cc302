#include "job/memory_holders.h"

#include "base/array.h"
#include "base/number.h"
#include "query/memory_lines.h"
#include "query/memory_peak.h"
#include "query/memory_steps.h"

/* So many are kept for what they held at the peak, and so many again for how they grew. */
#define MOST_OF_EACH 3
#define NAME_BYTES 100

struct memory_scan {
    struct flame flame;
    struct memory_line_index index;
    struct memory_peak peak;    /* by line */
    memory_holder_list holders; /* by line */
    double slice_s;
    struct memory_step_reader steps;
};

/* A change holds for the rest of its slice, and for all of the later ones. */
static void take_step(void *context, const struct memory_step *step)
{
    struct memory_scan *scan = context;
    double position = (double)step->time_us / 1e6 / scan->slice_s;
    EACH (change, step->changes) {
        uint32_t line = memory_line_index_find(&scan->index, &scan->flame, change->node);
        ARRAY_RESERVE(scan->holders, line + 1);
        memory_peak_change(&scan->peak, line, change->bytes);
        for (int slice = 0; slice < HOLDER_SLICES; slice++)
            scan->holders.items[line].mean_bytes[slice] +=
                change->bytes * fmin(fmax(slice + 1 - position, 0), 1);
    }
    memory_peak_end_step(&scan->peak);
}

struct memory_scan *memory_scan_new(bool is_notebook, double wall_seconds)
{
    struct memory_scan *scan = alloc_zeroed(1, sizeof *scan);
    scan->slice_s = fmax(wall_seconds, 1e-6) / HOLDER_SLICES;
    flame_init(&scan->flame);
    json_t *meta = json_pack("{s:b}", "notebook", is_notebook);
    scan->steps = (struct memory_step_reader){
        .stacks = stack_reader_new(&scan->flame, &(struct snapshot){.meta = meta}, NULL, NULL),
        .sink = take_step,
        .context = scan};
    json_decref(meta);
    return scan;
}

void memory_scan_take(struct memory_scan *scan, const struct record *record)
{
    struct wire_input in = {.rest = record->payload};
    if (record->type == RECORD_STACK_TABLE && wire_get_fixed(&in, 1) == SOURCE_MEMORY)
        stack_reader_take(scan->steps.stacks, record);
    memory_step_reader_take(&scan->steps, record);
}

static double growth_of(const struct memory_holder *holder)
{
    double most = 0;
    for (int slice = 2; slice < HOLDER_SLICES; slice++)
        most = fmax(most, holder->mean_bytes[slice] - holder->mean_bytes[1]);
    return most;
}

static int by_peak(const void *left, const void *right)
{
    return COMPARE(((const struct memory_holder *)right)->peak_bytes,
                   ((const struct memory_holder *)left)->peak_bytes);
}

static int by_growth(const void *left, const void *right)
{
    return COMPARE(growth_of(right), growth_of(left));
}

/* NULL for memory that has no stack. */
static const char *name_line(const struct memory_line *line, struct pool *pool)
{
    char function[NAME_BYTES], *place = pool_keep(pool, memory_line_place(line));
    text_copy(text_of(line->function), function, sizeof function);
    return *place ? pool_format(pool, "%s (%s)", text_make_printable(function), place) : NULL;
}

memory_holder_list memory_scan_finish(struct memory_scan *scan, struct pool *pool)
{
    struct pool names = {0};
    stack_reader_free(scan->steps.stacks);
    memory_step_reader_free(&scan->steps);
    memory_holder_list all = scan->holders, kept = {0};
    all.count = scan->index.lines.count;
    for (uint32_t line = 0; line < all.count; line++) {
        all.items[line].name = name_line(&scan->index.lines.items[line], &names);
        all.items[line].peak_bytes = memory_peak_then(&scan->peak, line);
        for (int slice = 0; slice < HOLDER_SLICES; slice++)
            all.items[line].mean_bytes[slice] = round(all.items[line].mean_bytes[slice]);
    }
    for (int turn = 0; turn < 2; turn++) {
        ARRAY_KEEP(holder, all, holder->name);
        ARRAY_SORT(all, turn ? by_growth : by_peak);
        for (size_t i = 0; i < all.count && i < MOST_OF_EACH; i++) {
            all.items[i].name = pool_string(pool, all.items[i].name);
            *ARRAY_ADD(kept) = all.items[i];
            all.items[i].name = NULL;
        }
    }
    pool_keep(pool, kept.items);
    pool_free(&names);
    free(all.items);
    memory_peak_free(&scan->peak);
    memory_line_index_free(&scan->index);
    flame_free(&scan->flame);
    free(scan);
    return kept;
}

double memory_holder_mean(const struct memory_holder *holder, double from_share, double to_share)
{
    double sum = 0, count = 0;
    for (int slice = 0; slice < HOLDER_SLICES; slice++) {
        double middle = (slice + 0.5) / HOLDER_SLICES;
        if (middle >= from_share && middle <= to_share) {
            sum += holder->mean_bytes[slice];
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}
