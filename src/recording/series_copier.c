#include "recording/series_copier.h"

#include "recording/series_index.h"

static size_t copy_one(struct series_copier *copier, const struct snapshot *from, size_t id,
                       struct snapshot *to)
{
    const struct series *theirs = &from->series.items[id];
    if (id >= copier->ids.capacity)
        ARRAY_RESERVE(copier->ids, from->series.count);
    size_t *place = &copier->ids.items[id];
    if (!*place) {
        struct metric metric = {.name = theirs->name,
                                .kind = theirs->kind,
                                .unit = theirs->unit,
                                .scale = theirs->scale};
        const char *const *labels = (const char *const *)theirs->labels;
        size_t ours = copier->reuses_series ? snapshot_intern(to, &metric, labels) : SIZE_MAX;
        *place = (ours == SIZE_MAX ? to->series.count : ours) + 1;
        snapshot_define_at(to, *place - 1, &metric, labels)->stacked = theirs->stacked;
    }
    if (theirs->present)
        snapshot_set(to, *place - 1, theirs->value);
    return *place - 1;
}

void series_copier_copy(struct series_copier *copier, const struct snapshot *from, size_t id,
                        struct snapshot *to)
{
    const struct series *theirs = &from->series.items[id];
    if (!theirs->present || to->series.count + 2 > SNAPSHOT_MAX_SERIES)
        return;
    size_t clock = theirs->has_clock ? copy_one(copier, from, theirs->clock, to) : 0;
    size_t ours = copy_one(copier, from, id, to);
    to->series.items[ours].has_clock = theirs->has_clock;
    to->series.items[ours].clock = clock;
}

void series_copier_free(struct series_copier *copier)
{
    free(copier->ids.items);
    *copier = (struct series_copier){0};
}
