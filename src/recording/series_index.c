#include "recording/series_index.h"

#include <ctype.h>
#include <stdio.h>
#include <uthash.h>

#include "base/buffer.h"

#define MEMBER_SIZE 128
/* The rest of the ids are left to the job and to the collectors that bound their own series. */
#define MAX_INDEXED_SERIES (SNAPSHOT_MAX_SERIES / 2)

struct series_key {
    char *text;
    size_t id;
    UT_hash_handle hh;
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

size_t snapshot_intern(struct snapshot *snapshot, const struct metric *metric,
                       const char *const *labels)
{
    struct buffer text = {0};
    struct series_key *key;
    write_key(&text, metric->name, labels);
    HASH_FIND(hh, snapshot->keys, text.bytes, text.length, key);
    if (key || snapshot->series.count >= MAX_INDEXED_SERIES) {
        buffer_free(&text);
        if (!key)
            snapshot_note_absent(snapshot, "series", "too many series; newer devices are left out");
        return key ? key->id : SIZE_MAX;
    }
    key = alloc_zeroed(1, sizeof *key);
    key->text = text.bytes;
    key->id = snapshot->series.count;
    HASH_ADD_KEYPTR(hh, snapshot->keys, key->text, text.length, key);
    snapshot_define_at(snapshot, key->id, metric, labels);
    return key->id;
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
    char clean[MEMBER_SIZE], name[2 * MEMBER_SIZE];
    int length = 0;
    for (size_t i = 0; i < member.length && length < MEMBER_SIZE; i++)
        if (member.start[i] != ')')
            clean[length++] = isalnum((unsigned char)member.start[i]) ? member.start[i] : '_';
    struct metric metric = metric_catalogue[family];
    int prefix = (int)strcspn(metric.name, "*");
    snprintf(name, sizeof name, "%.*s%.*s%s", prefix, metric.name, length, clean,
             metric.name + prefix + 1);
    metric.name = name;
    put(snapshot, &metric, labels, steps);
}

void series_index_free(struct snapshot *snapshot)
{
    struct series_key *key = snapshot->keys;
    HASH_CLEAR(hh, snapshot->keys);
    for (struct series_key *next; key; key = next) {
        next = key->hh.next;
        free(key->text);
        free(key);
    }
}
