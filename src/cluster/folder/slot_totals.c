#include "cluster/folder/slot_totals.h"

#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "cluster/folder/description.h"
#include "cluster/folder/sample_skipper.h"

/* Beyond about this, only the latest slots are kept. */
#define KEPT_BYTES (8 * MIB)
#define BASE_BYTES 32768
#define SERIES_BYTES 768

struct slot_totals {
    size_t columns;
    int64_t slot_s;
    struct reader *reader;
    struct sample_skipper skipper;
    struct points *points;
    point_list scratch;
    int64_t reached_s; /* the seconds before it are in the tallies */
    off_t size_at_end; /* the file's, when the reader last ran out */
    int64_t first_slot;
    ARRAY(struct tally) tallies; /* slot by slot */
};

static void destroy(void *value)
{
    struct slot_totals *totals = value;
    points_free(totals->points);
    reader_close(totals->reader);
    free(totals->scratch.items);
    free(totals->tallies.items);
    sample_skipper_free(&totals->skipper);
    free(totals);
}

static struct slot_totals *start(struct folder *folder, const struct slot_request *request)
{
    struct cached *described = description_take(folder, request->file);
    const struct description *description = described->value;
    struct slot_totals *totals = NULL;
    if (description &&
        request->ids[request->id_count - 1] < reader_snapshot(description->reader)->series.count) {
        totals = alloc_zeroed(1, sizeof *totals);
        totals->columns = request->id_count;
        totals->slot_s = request->slot_s;
        totals->reader = partial_reader_narrow(description->reader, request->ids, totals->columns);
        sample_skipper_init(&totals->skipper, reader_snapshot(totals->reader), totals->slot_s);
        totals->points = points_new();
        totals->reached_s = totals->first_slot = -1;
    }
    cache_give_back(folder->cache, described);
    return totals;
}

static int64_t slots_held(const struct slot_totals *totals)
{
    return (int64_t)(totals->tallies.count / totals->columns);
}

static void drop_before(struct slot_totals *totals, int64_t slot)
{
    size_t dropped = (size_t)min64(slot - totals->first_slot, slots_held(totals)) * totals->columns;
    size_t kept = totals->tallies.count - dropped;
    if (dropped) {
        memmove(totals->tallies.items, totals->tallies.items + dropped,
                kept * sizeof(struct tally));
        memset(totals->tallies.items + kept, 0, dropped * sizeof(struct tally));
    }
    totals->tallies.count = kept;
    totals->first_slot = slot;
}

static void add_to_row(struct tally *row, const struct point *point)
{
    row[point->series].total += point->value * point->duration_s;
    row[point->series].duration_s += point->duration_s;
}

static void keep_points(struct slot_totals *totals, int64_t to_s)
{
    int64_t second = -1;
    struct tally *row = NULL;
    EACH (point, totals->scratch) {
        if (point->second < totals->first_slot * totals->slot_s || point->second >= to_s)
            continue;
        if (!row || point->second != second) {
            second = point->second;
            size_t place = (size_t)(second / totals->slot_s - totals->first_slot) * totals->columns;
            if (totals->tallies.count < place + totals->columns)
                totals->tallies.count = place + totals->columns;
            ARRAY_RESERVE(totals->tallies, totals->tallies.count);
            row = totals->tallies.items + place;
        }
        add_to_row(row, point);
    }
    totals->scratch.count = 0;
}

static bool add_sample(struct slot_totals *totals, const struct snapshot *snapshot, int64_t to_s)
{
    if (snapshot)
        points_add(totals->points, snapshot, &totals->scratch);
    keep_points(totals, to_s);
    return snapshot;
}

static void replay(struct folder *folder, struct slot_totals *totals,
                   const struct folder_file *file, int64_t to_s)
{
    if (totals->reached_s >= to_s || totals->size_at_end >= file->size)
        return;
    int fd = catalog_open_file(folder->catalog, file);
    if (fd < 0)
        return;
    partial_reader_resume(totals->reader, fd);
    while (totals->reached_s < to_s && reader_next(totals->reader)) {
        const struct sample_state *state = partial_reader_state(totals->reader);
        int64_t second = points_second_at(state->start_epoch_us, (int64_t)state->time_us);
        bool is_later = second > totals->reached_s;
        totals->reached_s = max64(totals->reached_s, second);
        add_sample(totals, sample_skipper_add(&totals->skipper, state, totals->reached_s, is_later),
                   to_s);
    }
    while (add_sample(totals, sample_skipper_drain(&totals->skipper), to_s))
        continue;
    if (totals->reached_s < to_s)
        totals->size_at_end = file->size;
    partial_reader_pause(totals->reader);
    file_close(&fd);
    if (partial_reader_damage(totals->reader))
        catalog_note_trouble(folder->catalog, file, partial_reader_damage(totals->reader));
}

static void visit_slots(struct slot_totals *totals, const struct slot_request *request,
                        int64_t from_slot, int64_t to_slot)
{
    int64_t end = min64(to_slot, totals->first_slot + slots_held(totals));
    for (int64_t slot = from_slot; slot < end; slot++)
        request->visit(request->context, slot * totals->slot_s,
                       totals->tallies.items +
                           (size_t)(slot - totals->first_slot) * totals->columns);

    /* The last second is shown as it stands, but not kept, since the file may yet add to it. */
    int64_t open_slot = totals->reached_s / totals->slot_s;
    if (totals->reached_s < 0 || open_slot < from_slot || open_slot >= to_slot)
        return;
    struct tally *row = alloc_zeroed(totals->columns, sizeof *row);
    points_peek(totals->points, &totals->scratch);
    EACH (point, totals->scratch)
        add_to_row(row, point);
    totals->scratch.count = 0;
    request->visit(request->context, open_slot * totals->slot_s, row);
    free(row);
}

void slot_totals_read(struct folder *folder, const struct slot_request *request)
{
    const struct outline *outline = &request->file->outline;
    int64_t first_slot = at_least_zero(outline->first_s) / request->slot_s;
    int64_t from_slot = max64(request->from_s / request->slot_s, first_slot);
    int64_t to_slot = min64(request->to_s / request->slot_s, outline->last_s / request->slot_s + 1);
    if (from_slot >= to_slot)
        return;
    struct text ids = {(const char *)request->ids, request->id_count * sizeof *request->ids};
    struct cache_key key = {CACHED_SLOT_TOTALS, request->file->serial, (uint64_t)request->slot_s,
                            ids};
    struct cached *cached = cache_take(folder->cache, key);
    struct slot_totals *totals = cached->value;
    if (!totals || totals->first_slot > from_slot) {
        cached_clear(cached);
        totals = start(folder, request);
    }
    int64_t kept_slots = KEPT_BYTES / (int64_t)(request->id_count * sizeof(struct tally)) + 1;
    for (int64_t slot = from_slot, end; totals && slot < to_slot; slot = end) {
        end = min64(to_slot, slot + kept_slots);
        if (totals->first_slot < 0 || end - totals->first_slot > 2 * kept_slots)
            drop_before(totals, max64(first_slot, end - kept_slots));
        replay(folder, totals, request->file, end * totals->slot_s);
        visit_slots(totals, request, slot, end);
    }
    if (totals)
        *cached = (struct cached){totals,
                                  BASE_BYTES + totals->columns * SERIES_BYTES +
                                      totals->tallies.capacity * sizeof(struct tally),
                                  destroy};
    cache_give_back(folder->cache, cached);
}
