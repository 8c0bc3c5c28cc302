#include "recording/series_index.h"

#include <ctype.h>

#include <string.h>

#include "base/buffer.h"

#define MEMBER_SIZE 128
/* The rest of the ids are left to the job and to the collectors that bound their own series. */
#define MAX_INDEXED_SERIES (SNAPSHOT_MAX_SERIES / 2)

struct indexed_series {
    size_t id, key_length;
};

/* Labels are stored printable, so two that differ only in unprintable bytes are one series. */
static void write_key(struct buffer *key, const char *name, const char *const *labels)
{
    buffer_append(key, name, strlen(name) + 1);
    for (; labels && *labels; labels++) {
        size_t start = key->length;
        buffer_append(key, *labels, strlen(*labels) + 1);
        text_make_printable(key->bytes + start);
    }
}

static bool is_key_of(const struct series_index *index, uint32_t key, const char *name,
                      const char *const *labels)
{
    const char *at = intern_get(&index->keys, key), *end = at + index->series.items[key].key_length;
    for (const char *word = name; word; word = labels ? *labels++ : NULL) {
        if (at == end || strcmp(at, word) != 0)
            return false;
        at += strlen(at) + 1;
    }
    return at == end;
}

size_t snapshot_intern(struct snapshot *snapshot, const struct metric *metric,
                       const char *const *labels)
{
    /* Each sample asks for much the same series, in the order that they were defined in. */
    struct series_index *index = &snapshot->by_name;
    uint32_t key = index->expected_key;
    if (key >= index->series.count || !is_key_of(index, key, metric->name, labels)) {
        struct buffer text = {0};
        write_key(&text, metric->name, labels);
        key = snapshot->series.count < MAX_INDEXED_SERIES
                  ? intern_add(&index->keys, text.bytes, text.length)
                  : intern_find(&index->keys, text.bytes, text.length);
        if (key == index->series.count) {
            *ARRAY_ADD(index->series) =
                (struct indexed_series){snapshot->series.count, text.length};
            snapshot_define_at(snapshot, snapshot->series.count, metric, labels);
        }
        buffer_free(&text);
    }
    if (key == INTERN_NONE) {
        snapshot_note_absent(snapshot, "series",
                             REASON_WITH(FAILED, "too many series; newer devices are left out"));
        return SIZE_MAX;
    }
    index->expected_key = key + 1;
    return index->series.items[key].id;
}

static void put(struct snapshot *snapshot, const struct metric *metric, const char *const *labels,
                int64_t steps)
{
    size_t id = snapshot_intern(snapshot, metric, labels);
    if (id != SIZE_MAX)
        snapshot_set(snapshot, id, steps);
}

void snapshot_put(struct snapshot *snapshot, enum metric_id metric, const char *const *labels,
                  int64_t steps)
{
    put(snapshot, &metric_catalogue[metric], labels, steps);
}

void snapshot_put_member(struct snapshot *snapshot, enum metric_id family, struct text member,
                         const char *const *labels, int64_t steps)
{
    struct metric metric = metric_catalogue[family];
    const char *star = strchr(metric.name, '*');
    char name[2 * MEMBER_SIZE], *at = mempcpy(name, metric.name, (size_t)(star - metric.name));
    const char *full = at + MEMBER_SIZE;
    for (size_t i = 0; i < member.length && at < full; i++)
        if (member.start[i] != ')')
            *at++ = isalnum((unsigned char)member.start[i]) ? member.start[i] : '_';
    text_copy(text_of(star + 1), at, (size_t)(name + sizeof name - at));
    metric.name = name;
    put(snapshot, &metric, labels, steps);
}
