#include "cluster/folder/track.h"

#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "cluster/folder/description.h"
#include "cluster/folder/thinner.h"

/* Beyond about this, a track keeps only its latest slots. */
#define KEPT_BYTES (8 * MIB)
#define BASE_BYTES 32768
#define SERIES_BYTES 768

struct track {
    size_t columns;
    int64_t slot_s;
    struct reader *reader;
    struct thinner thinner;
    struct points *points;
    point_list scratch;
    int64_t reached_s; /* the seconds before it are in the tallies */
    off_t size_at_end; /* the file's, when the reader last ran out */
    int64_t first_slot;
    ARRAY(struct tally) tallies; /* slot by slot */
};

static void destroy(void *value)
{
    struct track *track = value;
    points_free(track->points);
    reader_close(track->reader);
    free(track->scratch.items);
    free(track->tallies.items);
    thinner_free(&track->thinner);
    free(track);
}

static struct track *start(struct folder *folder, const struct track_request *request)
{
    struct cached *described = description_take(folder, request->file);
    const struct description *description = described->value;
    struct track *track = NULL;
    if (description &&
        request->ids[request->id_count - 1] < reader_snapshot(description->reader)->series.count) {
        track = alloc_zeroed(1, sizeof *track);
        track->columns = request->id_count;
        track->slot_s = request->slot_s;
        track->reader = partial_reader_narrow(description->reader, request->ids, track->columns);
        thinner_init(&track->thinner, reader_snapshot(track->reader), track->slot_s);
        track->points = points_new(reader_snapshot(track->reader));
        track->reached_s = track->first_slot = -1;
    }
    cache_give_back(folder->cache, described);
    return track;
}

static int64_t slots_held(const struct track *track)
{
    return (int64_t)(track->tallies.count / track->columns);
}

static void drop_before(struct track *track, int64_t slot)
{
    size_t dropped = (size_t)min64(slot - track->first_slot, slots_held(track)) * track->columns;
    size_t kept = track->tallies.count - dropped;
    if (dropped) {
        memmove(track->tallies.items, track->tallies.items + dropped, kept * sizeof(struct tally));
        memset(track->tallies.items + kept, 0, dropped * sizeof(struct tally));
    }
    track->tallies.count = kept;
    track->first_slot = slot;
}

static void add_to_row(struct tally *row, const struct point *point)
{
    row[point->series].total += point->value * point->duration_s;
    row[point->series].duration_s += point->duration_s;
}

static void keep_points(struct track *track, int64_t to_s)
{
    int64_t second = -1;
    struct tally *row = NULL;
    EACH (point, track->scratch) {
        if (point->second < track->first_slot * track->slot_s || point->second >= to_s)
            continue;
        if (!row || point->second != second) {
            second = point->second;
            size_t place = (size_t)(second / track->slot_s - track->first_slot) * track->columns;
            if (track->tallies.count < place + track->columns)
                track->tallies.count = place + track->columns;
            ARRAY_RESERVE(track->tallies, track->tallies.count);
            row = track->tallies.items + place;
        }
        add_to_row(row, point);
    }
    track->scratch.count = 0;
}

static bool add_sample(struct track *track, const struct snapshot *snapshot, int64_t to_s)
{
    if (snapshot)
        points_add(track->points, snapshot, &track->scratch);
    keep_points(track, to_s);
    return snapshot;
}

static void replay(struct folder *folder, struct track *track, const struct folder_file *file,
                   int64_t to_s)
{
    if (track->reached_s >= to_s || track->size_at_end >= file->size)
        return;
    int fd = catalog_open_file(folder->catalog, file);
    if (fd < 0)
        return;
    partial_reader_resume(track->reader, fd);
    while (track->reached_s < to_s && reader_next(track->reader)) {
        const struct sample_state *state = partial_reader_state(track->reader);
        int64_t second = points_second_at(state->start_epoch_us, (int64_t)state->time_us);
        bool is_later = second > track->reached_s;
        track->reached_s = max64(track->reached_s, second);
        add_sample(track, thinner_add(&track->thinner, state, track->reached_s, is_later), to_s);
    }
    while (add_sample(track, thinner_drain(&track->thinner), to_s))
        continue;
    if (track->reached_s < to_s)
        track->size_at_end = file->size;
    partial_reader_pause(track->reader);
    file_close(&fd);
    if (partial_reader_damage(track->reader))
        catalog_note_trouble(folder->catalog, file, partial_reader_damage(track->reader));
}

static void visit_slots(struct track *track, const struct track_request *request, int64_t from_slot,
                        int64_t to_slot)
{
    int64_t end = min64(to_slot, track->first_slot + slots_held(track));
    for (int64_t slot = from_slot; slot < end; slot++)
        request->visit(request->context, slot * track->slot_s,
                       track->tallies.items + (size_t)(slot - track->first_slot) * track->columns);

    /* The last second is shown as it stands, but not kept, since the file may yet add to it. */
    int64_t open_slot = track->reached_s / track->slot_s;
    if (track->reached_s < 0 || open_slot < from_slot || open_slot >= to_slot)
        return;
    struct tally *row = alloc_zeroed(track->columns, sizeof *row);
    points_peek(track->points, &track->scratch);
    EACH (point, track->scratch)
        add_to_row(row, point);
    track->scratch.count = 0;
    request->visit(request->context, open_slot * track->slot_s, row);
    free(row);
}

static struct cached *take(struct folder *folder, const struct track_request *request)
{
    const uint64_t head[] = {request->file->serial, CACHED_TRACK, (uint64_t)request->slot_s};
    struct buffer key = {0};
    buffer_append(&key, head, sizeof head);
    buffer_append(&key, request->ids, request->id_count * sizeof *request->ids);
    struct cached *cached = cache_take(folder->cache, buffer_text(&key));
    buffer_free(&key);
    return cached;
}

void track_read(struct folder *folder, const struct track_request *request)
{
    const struct outline *outline = &request->file->outline;
    int64_t first_slot = at_least_zero(outline->first_s) / request->slot_s;
    int64_t from_slot = max64(request->from_s / request->slot_s, first_slot);
    int64_t to_slot = min64(request->to_s / request->slot_s, outline->last_s / request->slot_s + 1);
    if (from_slot >= to_slot)
        return;
    struct cached *cached = take(folder, request);
    struct track *track = cached->value;
    if (!track || track->first_slot > from_slot) {
        cached_clear(cached);
        track = start(folder, request);
    }
    int64_t kept_slots = KEPT_BYTES / (int64_t)(request->id_count * sizeof(struct tally)) + 1;
    for (int64_t slot = from_slot, end; track && slot < to_slot; slot = end) {
        end = min64(to_slot, slot + kept_slots);
        if (track->first_slot < 0 || end - track->first_slot > 2 * kept_slots)
            drop_before(track, max64(first_slot, end - kept_slots));
        replay(folder, track, request->file, end * track->slot_s);
        visit_slots(track, request, slot, end);
    }
    if (track)
        *cached = (struct cached){track,
                                  BASE_BYTES + track->columns * SERIES_BYTES +
                                      track->tallies.capacity * sizeof(struct tally),
                                  destroy};
    cache_give_back(folder->cache, cached);
}
