#include "recording/reader.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "recording/cells.h"
#include "recording/reader_state.h"
#include "recording/series_codec.h"

static void note_damage(struct reader *reader, off_t offset, off_t length)
{
    if (length && !reader->damaged_bytes)
        reader->first_damage = offset;
    reader->damaged_bytes += length;
}

/* A file is no more trusted than any input, and its strings end up on terminals. */
static void make_strings_printable(json_t *value) // NOLINT(misc-no-recursion): jansson bounds it
{
    const char *key;
    size_t index;
    json_t *member;
    if (json_is_string(value)) {
        json_t *printable = json_printable(json_string_value(value));
        json_string_set(value, json_string_value(printable));
        json_decref(printable);
    }
    json_array_foreach (value, index, member)
        make_strings_printable(member);
    json_object_foreach (value, key, member)
        make_strings_printable(member);
}

static bool load_object(struct text payload, json_t **object)
{
    json_t *loaded = json_loadb(payload.start, payload.length, 0, NULL);
    if (!json_is_object(loaded)) {
        json_decref(loaded);
        return false;
    }
    make_strings_printable(loaded);
    json_decref(*object);
    *object = loaded;
    return true;
}

static bool load_meta(struct reader *reader, struct text json)
{
    bool sound = load_object(json, &reader->snapshot.meta);
    reader->has_meta |= sound;
    snapshot_edit_meta(&reader->snapshot);
    return sound;
}

static bool load_meta_copy(struct reader *reader, struct text payload)
{
    struct wire_input in = {.rest = payload};
    struct buffer json = {0};
    bool sound = wire_unpack(&in, &json) && load_meta(reader, in.rest);
    buffer_free(&json);
    return sound;
}

static bool load_mark(struct text payload, struct snapshot *snapshot)
{
    struct wire_input in = {.rest = payload};
    uint64_t time_us = wire_get_unsigned(&in);
    const char *name = wire_get_string(&in);
    if (in.failed || time_us > INT64_MAX)
        return false;
    snapshot_add_mark(snapshot, (int64_t)time_us, name);
    return true;
}

/* Its source keeps its line ends, so whoever prints it must make it printable. */
static bool load_cell(struct text payload, struct snapshot *snapshot)
{
    json_t *record = json_loadb(payload.start, payload.length, 0, NULL);
    bool sound = cells_add_record(snapshot, record);
    json_decref(record);
    return sound;
}

static void note_time(struct reader *reader, const struct scanned *found)
{
    struct key_frame key = {.offset = found->offset};
    int64_t start_epoch_us;
    if (found->record.type == RECORD_SAMPLE) {
        reader->last_time_us += sample_peek_step_us(found->record.payload);
    } else if (found->record.type == RECORD_KEY_FRAME &&
               sample_peek_key(found->record.payload, &key.index, &key.time_us, &start_epoch_us)) {
        *ARRAY_ADD(reader->key_frames) = key;
        reader->last_time_us = key.time_us;
    }
}

static void note_beginning(struct reader *reader, struct text key_frame)
{
    uint64_t index, time_us;
    reader->has_key_frame =
        sample_peek_key(key_frame, &index, &time_us, &reader->snapshot.first_start_epoch_us);
    reader->snapshot.first_time_us = (int64_t)(time_us & (INT64_MAX / 2));
}

/* Takes in all but samples, once for each record however often it is passed. */
static void describe(struct reader *reader, const struct scanned *found)
{
    if (found->offset < reader->described_until)
        return;
    const struct record *record = &found->record;
    reader->described_until = found->offset + (off_t)record->size;
    note_damage(reader, found->offset - found->skipped_bytes, found->skipped_bytes);
    bool sound = true;
    if (record->type == RECORD_META) {
        sound = load_meta(reader, record->payload);
    } else if (record->type == RECORD_META_COPY && (!reader->has_meta || reader->damaged_bytes)) {
        sound = load_meta_copy(reader, record->payload);
    } else if (record->type == RECORD_SERIES) {
        sound = series_decode(record->payload, &reader->snapshot);
    } else if (record->type == RECORD_MARK) {
        sound = load_mark(record->payload, &reader->snapshot);
    } else if (record->type == RECORD_CELL) {
        sound = load_cell(record->payload, &reader->snapshot);
    } else if (record->type == RECORD_END) {
        sound = load_object(record->payload, &reader->end);
    } else if (record->type == RECORD_KEY_FRAME && !reader->has_key_frame) {
        note_beginning(reader, record->payload);
    }
    if (!sound)
        note_damage(reader, found->offset, (off_t)record->size);
}

void reader_take_in(struct reader *reader, const struct scanned *found)
{
    describe(reader, found);
    note_time(reader, found);
}

struct reader *reader_open(const char *path, struct error *why)
{
    struct reader *reader = alloc_zeroed(1, sizeof *reader);
    if (!scanner_open(&reader->scanner, path, why)) {
        free(reader);
        return NULL;
    }
    snapshot_init(&reader->snapshot);
    for (struct scanned found; scanner_next(&reader->scanner, &found);)
        reader_take_in(reader, &found);
    reader->scanner.checked_until =
        reader->damaged_bytes ? reader->first_damage : reader->scanner.position;
    reader->scanner.position = WIRE_HEADER_BYTES;
    return reader;
}

int64_t reader_last_time_us(const struct reader *reader)
{
    return (int64_t)(reader->last_time_us & (INT64_MAX / 2));
}

void reader_skip_towards(struct reader *reader, int64_t time_us)
{
    EACH (key, reader->key_frames) {
        if (key->index && key->time_us < (uint64_t)time_us) {
            reader->scanner.position = key->offset;
            reader->snapshot.index = key->index - 1;
            reader->started = true;
        }
    }
}

/* Scans from the position over an unbroken run of samples, and loads the key frame that ends it. */
static bool find_key_frame(struct reader *reader, off_t *key_offset)
{
    uint64_t count = 0, last_sequence = 0;
    for (struct scanned found; scanner_next(&reader->scanner, &found);) {
        struct text payload = found.record.payload;
        *key_offset = found.offset;
        if (found.record.type == RECORD_KEY_FRAME)
            return sample_decode_key(payload, &reader->state) && reader->state.index >= count &&
                   (reader->state.index & 0xFF) == last_sequence;
        if (found.record.type != RECORD_SAMPLE)
            continue;
        /* After damage, a sequence number can come round to fit by chance. */
        if (!payload.length ||
            (count && (found.skipped_bytes || !sample_has_index(payload, last_sequence + 1))))
            return false;
        last_sequence = (unsigned char)payload.start[0];
        count++;
    }
    *key_offset = reader->scanner.position;
    return false;
}

/* Makes `state` the sample before the one at `offset`, by undoing the differences between it and
 * the next key frame. They add up in any order. */
static bool rebuild_state(struct reader *reader, off_t offset)
{
    off_t key_offset = offset;
    reader->scanner.position = offset;
    bool sound = find_key_frame(reader, &key_offset);
    reader->scanner.position = offset;
    for (struct scanned found;
         sound && scanner_next(&reader->scanner, &found) && found.offset < key_offset;)
        if (found.record.type == RECORD_SAMPLE)
            sound = sample_apply(found.record.payload, &reader->state, SAMPLE_BACKWARD);
    reader->scanner.position = offset;
    if (!sound)
        reader->undecodable_until = key_offset > offset ? key_offset : offset + 1;
    return sound;
}

/* True if `state` now holds a sample. */
static bool take_sample(struct reader *reader, const struct scanned *found)
{
    struct text payload = found->record.payload;
    if (reader->chained && sample_has_index(payload, reader->state.index + 1))
        return reader->chained = sample_apply(payload, &reader->state, SAMPLE_FORWARD);
    reader->chained = false;
    if (found->offset < reader->undecodable_until) {
        reader->undecoded_samples++;
        return false;
    }
    /* Either way, this record comes round again. */
    reader->chained = rebuild_state(reader, found->offset);
    return false;
}

/* A key frame repeats the sample before it, unless that one is missing. */
static bool publish_if_new(struct reader *reader)
{
    const struct sample_state *state = &reader->state;
    struct snapshot *snapshot = &reader->snapshot;
    uint64_t expected = reader->started ? snapshot->index + 1 : 0;
    if (state->index < expected || state->time_us > INT64_MAX ||
        (int64_t)state->time_us < snapshot->time_us)
        return false;
    if (state->index > expected) {
        if (!reader->lost_samples)
            reader->first_loss_us = snapshot->time_us;
        reader->lost_samples += state->index - expected;
        reader->last_loss_us = (int64_t)state->time_us;
    }
    reader->undecoded_samples = 0;
    reader->started = true;
    snapshot->index = state->index;
    snapshot->time_us = (int64_t)state->time_us;
    if (!reader->is_narrow)
        sample_state_publish(state, snapshot);
    return true;
}

/* Damage may have hit only a record that holds no sample. A sequence number that fits shows so,
 * provided that the damage is too short to hide 256 samples. */
static bool may_hide_a_full_sequence(off_t damaged_bytes)
{
    const off_t smallest_sample_bytes = 11;
    return damaged_bytes >= 256 * smallest_sample_bytes;
}

bool reader_next(struct reader *reader)
{
    for (struct scanned found; scanner_next(&reader->scanner, &found);) {
        describe(reader, &found);
        if (may_hide_a_full_sequence(found.skipped_bytes))
            reader->chained = false;
        bool has_sample = false;
        if (found.record.type == RECORD_KEY_FRAME)
            has_sample = reader->chained = sample_decode_key(found.record.payload, &reader->state);
        else if (found.record.type == RECORD_SAMPLE)
            has_sample = take_sample(reader, &found);
        if (has_sample && publish_if_new(reader))
            return true;
    }
    return false;
}

void reader_release_buffer(struct reader *reader)
{
    buffer_free(&reader->scanner.window);
}

int reader_fd(const struct reader *reader)
{
    return reader->scanner.fd;
}

double reader_progress(const struct reader *reader)
{
    off_t position = reader->scanner.position;
    return (double)position / (double)(position + scanner_bytes_left(&reader->scanner));
}

bool reader_check(const struct reader *reader, const char *path, struct error *why)
{
    return scanner_check(&reader->scanner, path, why);
}

const struct snapshot *reader_snapshot(const struct reader *reader)
{
    return &reader->snapshot;
}

const json_t *reader_end(const struct reader *reader)
{
    return reader->end;
}

string_list reader_losses(const struct reader *reader)
{
    string_list losses = {0};
#define SAY(...) (*ARRAY_ADD(losses) = alloc_format(__VA_ARGS__))
    if (reader->scanner.read_error)
        SAY("reading stopped early: %s", strerror(reader->scanner.read_error));
    if (reader->damaged_bytes)
        SAY("%jd damaged bytes were skipped, the first at offset %jd",
            (intmax_t)reader->damaged_bytes, (intmax_t)reader->first_damage);
    if (reader->lost_samples)
        SAY("%" PRIu64 " sample(s) are missing between %.2f s and %.2f s", reader->lost_samples,
            (double)reader->first_loss_us / 1e6, (double)reader->last_loss_us / 1e6);
    double reached = reader->started ? (double)reader->snapshot.index + 1 : 0;
    double lost_tail =
        fmax(json_number_at(reader->end, "samples") - reached, (double)reader->undecoded_samples);
    if (lost_tail > 0)
        SAY("the last %.0f sample(s) are missing, after %.2f s", lost_tail,
            (double)reader->snapshot.time_us / 1e6);
    size_t nameless = 0;
    for (size_t id = 0; id < reader->snapshot.series.count; id++)
        nameless += !reader->snapshot.series.items[id].name;
    if (nameless)
        SAY("the names of %zu series are missing", nameless);
    if (!reader->has_meta)
        SAY("the description of the job is missing");
    off_t torn_bytes = scanner_bytes_left(&reader->scanner);
    if (torn_bytes)
        SAY("the last %jd bytes are not a whole record", (intmax_t)torn_bytes);
    if (!reader->end)
        SAY("the end record is missing: the monitor was killed or still runs, or the file is cut "
            "short");
#undef SAY
    return losses;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    scanner_close(&reader->scanner);
    snapshot_free(&reader->snapshot);
    sample_state_free(&reader->state);
    json_decref(reader->end);
    free(reader->key_frames.items);
    free(reader);
}
