#include "recording/snapshot.h"

#include <string.h>

#include "base/array.h"

void snapshot_init(struct snapshot *snapshot)
{
    *snapshot = (struct snapshot){.meta = json_object(), .revision = 1, .meta_revision = 1};
}

void snapshot_free(struct snapshot *snapshot)
{
    EACH (series, snapshot->series)
        free(series->labels);
    free(snapshot->series.items);
    EACH (mark, snapshot->marks)
        free(mark->name);
    free(snapshot->marks.items);
    EACH (cell, snapshot->cells)
        json_decref(cell->about);
    free(snapshot->cells.items);
    intern_free(&snapshot->by_name.keys);
    free(snapshot->by_name.series.items);
    json_decref(snapshot->meta);
    *snapshot = (struct snapshot){0};
}

void snapshot_extend(struct snapshot *snapshot, size_t count)
{
    while (snapshot->series.count < count)
        ARRAY_ADD(snapshot->series)->metric = METRIC_COUNT;
}

/* Moves `room` past the copy. */
static char *printable_copy(const char *text, char **room)
{
    char *copy = *room;
    *room = stpcpy(copy, text) + 1;
    return text_make_printable(copy);
}

struct series *snapshot_define_at(struct snapshot *snapshot, size_t id, const struct metric *metric,
                                  const char *const *labels)
{
    snapshot_extend(snapshot, id + 1);
    struct series *series = &snapshot->series.items[id];
    if (series->name)
        return series;
    /* One block holds the list of labels and all the series' texts. */
    size_t count = 0, text_bytes = strlen(metric->name) + 1 + strlen(metric->unit) + 1;
    for (; labels && labels[count]; count++)
        text_bytes += strlen(labels[count]) + 1;
    series->labels = alloc_zeroed(1, (count + 1) * sizeof *series->labels + text_bytes);
    char *room = (char *)(series->labels + count + 1);
    for (size_t i = 0; i < count; i++)
        series->labels[i] = printable_copy(labels[i], &room);
    series->name = printable_copy(metric->name, &room);
    series->unit = printable_copy(metric->unit, &room);
    series->metric = metric_find(metric->name);
    series->kind = metric->kind;
    series->scale = metric->scale;
    snapshot->revision++;
    return series;
}

size_t snapshot_define(struct snapshot *snapshot, enum metric_id metric, const char *const *labels)
{
    size_t id = snapshot->series.count;
    snapshot_define_at(snapshot, id, &metric_catalogue[metric], labels);
    return id;
}

void snapshot_set(struct snapshot *snapshot, size_t id, int64_t steps)
{
    snapshot->series.items[id].value = steps;
    snapshot->series.items[id].present = true;
}

void snapshot_set_real(struct snapshot *snapshot, size_t id, double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    snapshot_set(snapshot, id, bits);
}

void snapshot_add_mark(struct snapshot *snapshot, int64_t time_us, const char *name)
{
    size_t place = ARRAY_FIRST_WHERE(other, snapshot->marks, other->time_us >= time_us);
    if (snapshot->marks.count == SNAPSHOT_MAX_MARKS ||
        (place < snapshot->marks.count && snapshot->marks.items[place].time_us == time_us))
        return;
    const struct mark *last = ARRAY_ADD(snapshot->marks);
    struct mark *mark = &snapshot->marks.items[place];
    memmove(mark + 1, mark, (size_t)(last - mark) * sizeof *mark);
    *mark = (struct mark){time_us, text_make_printable(alloc_format("%.*s", MARK_MAX_BYTES, name))};
}

void snapshot_clear_values(struct snapshot *snapshot)
{
    for (size_t id = 0; id < snapshot->series.count; id++)
        snapshot->series.items[id].present = false;
}

json_t *snapshot_edit_meta(struct snapshot *snapshot)
{
    snapshot->revision++;
    snapshot->meta_revision++;
    return snapshot->meta;
}

void snapshot_note_unavailable(struct snapshot *snapshot, enum metric_id metric,
                               struct reason reason)
{
    snapshot_note_absent(snapshot, metric_catalogue[metric].name, reason);
}

void snapshot_note_absent(struct snapshot *snapshot, const char *name, struct reason reason)
{
    if (!reasons_has(snapshot->meta, REASONS_UNAVAILABLE, name))
        reasons_set(snapshot_edit_meta(snapshot), REASONS_UNAVAILABLE, name, reason);
}

void snapshot_note_failure(struct snapshot *snapshot, const char *name, const struct error *why)
{
    if (why->remedy && !reasons_has(snapshot->meta, REASONS_UNAVAILABLE, name))
        json_object_set_new(json_object_at(snapshot->meta, "remedies"), name,
                            json_printable(why->remedy));
    snapshot_note_absent(snapshot, name, error_reason(why));
}

void snapshot_set_lower_bound(struct snapshot *snapshot, const char *level, const char *figure,
                              struct reason reason)
{
    json_t *holder = json_object_at(json_object_at(snapshot->meta, "levels"), level);
    if (reasons_set(holder, REASONS_LOWER_BOUNDS, figure, reason))
        snapshot_edit_meta(snapshot);
}

const char *series_label(const struct series *series, const char *name)
{
    for (char **label = series->labels; label && *label; label += 2)
        if (strcmp(label[0], name) == 0)
            return label[1];
    return NULL;
}

static bool has_labels(const struct series *series, const char *const *labels)
{
    for (; labels && *labels; labels += 2) {
        const char *value = series_label(series, labels[0]);
        if (!value || strcmp(value, labels[1]) != 0)
            return false;
    }
    return true;
}

size_t snapshot_find(const struct snapshot *snapshot, size_t from, enum metric_id metric,
                     const char *const *labels)
{
    for (size_t id = from; id < snapshot->series.count; id++)
        if (snapshot->series.items[id].metric == metric &&
            has_labels(&snapshot->series.items[id], labels))
            return id;
    return SIZE_MAX;
}
