#include "lookup/history_format.h"

#include <string.h>

#include "base/hash.h"
#include "recording/wire.h"
#include "render/stored_job_file.h"

#define MAGIC "\x89JVH\r\n\x1a\n"
#define VERSION_BYTES 4
/* A record is closed when it has grown to this, which is well below the most that one can hold. */
#define FULL_RECORD_BYTES ((size_t)MIB)
/* Packing less than this saves no block on the disk, or only for a while. */
#define MOST_STORED_INDEX_BYTES ((size_t)(2 * KIB))
#define MOST_STORED_CONTENTS_BYTES ((size_t)(16 * KIB))
#define USUAL_STRINGS_BYTES ((size_t)(12 * KIB))

enum history_record {
    HISTORY_INDEX = 1,
    HISTORY_LISTINGS = 2,
    HISTORY_CONTENTS = 3,
    HISTORY_END = 4,
};

enum index_entry {
    ENTRY_FILE = 1,
    ENTRY_ROW = 2,
};

struct noted_file noted_file_of(const struct job_file *file, const char *path)
{
    const struct figures *figures = job_file_figures(file);
    const struct scheduler *scheduler = file->identity.scheduled.scheduler;
    return (struct noted_file){.source = file->origin.source,
                               .version = 2 * (uint64_t)fmax(figures->samples, 0) +
                                          file->usage.outcome.is_complete,
                               .end_time = figures_end_time(figures),
                               .names = job_names_of(&file->identity),
                               .scheduler = scheduler ? scheduler->key : "",
                               .path = path ? path : ""};
}

uint64_t noted_file_hash(const struct noted_file *file)
{
    return hash_integer(hash_integer(HASH_START, file->source), file->version);
}

// NOLINTNEXTLINE(misc-no-recursion): findings.yaml has two levels
uint64_t history_hash_thresholds(const json_t *thresholds)
{
    double number = json_is_true(thresholds) ? 1 : json_number_value(thresholds);
    uint64_t hash;
    memcpy(&hash, &number, sizeof hash);
    const char *key;
    const json_t *member;
    json_object_foreach ((json_t *)thresholds, key, member)
        hash += hash_integer(hash_string(HASH_START, key), history_hash_thresholds(member));
    return hash;
}

static void put_packed_record(struct buffer *out, enum history_record type, struct buffer *plain)
{
    struct buffer payload = {0};
    wire_put_packed_with(&payload, buffer_text(plain),
                         plain->length <= MOST_STORED_INDEX_BYTES ? WIRE_STORED : WIRE_SMALL);
    wire_put_record(out, type, buffer_text(&payload));
    buffer_free(&payload);
    buffer_free(plain);
}

static void close_records(struct history_encoder *encoder, size_t from_bytes)
{
    if (encoder->index.length + encoder->listings.length < from_bytes)
        return;
    put_packed_record(&encoder->records, HISTORY_INDEX, &encoder->index);
    if (encoder->listings.length)
        put_packed_record(&encoder->records, HISTORY_LISTINGS, &encoder->listings);
}

/* An entry has its length, so that a later release can add members at its end. */
static void add_entry(struct history_encoder *encoder, enum index_entry kind, struct buffer *entry)
{
    wire_put_unsigned(&encoder->index, kind);
    wire_put_unsigned(&encoder->index, entry->length);
    buffer_append(&encoder->index, entry->bytes, entry->length);
    buffer_free(entry);
    close_records(encoder, FULL_RECORD_BYTES);
}

void history_encode_noted_file(struct history_encoder *encoder, const struct noted_file *file)
{
    struct buffer entry = {0};
    wire_put_fixed(&entry, file->source, sizeof file->source);
    wire_put_unsigned(&entry, file->version);
    if (file->contents.length) {
        struct buffer payload = {0};
        buffer_append(&payload, entry.bytes, entry.length);
        buffer_append(&payload, file->contents.start, file->contents.length);
        wire_put_record(&encoder->contents, HISTORY_CONTENTS, buffer_text(&payload));
        buffer_free(&payload);
    }
    wire_put_unsigned(&entry, (uint64_t)file->recording_bytes);
    wire_put_real(&entry, file->end_time);
    const char *strings[] = {file->names.id, file->names.label, file->names.array_id,
                             file->scheduler, file->path};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        wire_put_string(&entry, strings[i]);
    add_entry(encoder, ENTRY_FILE, &entry);
}

void history_encode_file(struct history_encoder *encoder, struct noted_file noted,
                         const struct job_file *file)
{
    struct buffer plain = {0}, packed = {0};
    json_t *about = stored_job_file_describe(file);
    char *about_text = json_dumps(about, JSON_COMPACT);
    wire_put_string(&plain, file->origin.host);
    wire_put_string(&plain, file->origin.job);
    wire_put_string(&plain, about_text ? about_text : "");
    stored_job_file_put_signals(&plain, file);
    enum wire_effort effort = !encoder->is_transient                       ? WIRE_SMALL
                              : plain.length <= MOST_STORED_CONTENTS_BYTES ? WIRE_STORED
                                                                           : WIRE_QUICK;
    if (plain.length <= WIRE_MAX_PAYLOAD_BYTES - FULL_RECORD_BYTES)
        wire_put_packed_with(&packed, buffer_text(&plain), effort);
    noted.contents = buffer_text(&packed);
    history_encode_noted_file(encoder, &noted);
    buffer_free(&packed);
    buffer_free(&plain);
    free(about_text);
    json_decref(about);
}

void history_encode_row(struct history_encoder *encoder, const struct noted_row *noted)
{
    const struct job_row *row = &noted->row;
    if (!row->listing || strlen(row->listing) > FULL_RECORD_BYTES)
        return;
    struct buffer entry = {0};
    wire_put_fixed(&entry, noted->files_hash, sizeof noted->files_hash);
    wire_put_fixed(&entry, noted->thresholds_hash, sizeof noted->thresholds_hash);
    wire_put_signed(&entry, noted->noted_us);
#define X(key) wire_put_string(&entry, row->key);
    JOB_ROW_TEXTS(X)
    X(finding)
#undef X
#define X(key) wire_put_real(&entry, row->key);
    JOB_ROW_FIGURES(X)
#undef X
    wire_put_unsigned(&entry, row->waste_is_upper_bound);
    wire_put_unsigned(&entry, row->stops_early);
    wire_put_unsigned(&entry, row->lacks_nodes);
    wire_put_unsigned(&entry, noted->is_merged);
    wire_put_string(&encoder->listings, row->listing);
    add_entry(encoder, ENTRY_ROW, &entry);
}

static void put_file(struct buffer *out, struct buffer *records)
{
    buffer_append(out, MAGIC, strlen(MAGIC));
    wire_put_fixed(out, HISTORY_VERSION, VERSION_BYTES);
    buffer_append(out, buffer_text(records).start, records->length);
    wire_put_record(out, HISTORY_END, text_of(""));
    buffer_free(records);
}

void history_encoder_finish(struct history_encoder *encoder, struct buffer *out,
                            struct buffer *contents)
{
    close_records(encoder, 1);
    if (contents) {
        put_file(contents, &encoder->contents);
    } else {
        buffer_append(&encoder->records, buffer_text(&encoder->contents).start,
                      encoder->contents.length);
        buffer_free(&encoder->contents);
    }
    put_file(out, &encoder->records);
}

static bool skip_header(struct text *bytes)
{
    struct wire_input in = {.rest = *bytes};
    bool is_ours =
        text_skip_prefix(&in.rest, MAGIC) && wire_get_fixed(&in, VERSION_BYTES) == HISTORY_VERSION;
    *bytes = in.rest;
    return is_ours;
}

static bool next_record(struct text *rest, struct record *record)
{
    if (wire_parse_record(*rest, record) != FRAME_WHOLE)
        return false;
    *rest = (struct text){rest->start + record->size, rest->length - record->size};
    return true;
}

static void decode_file_entry(struct wire_input *in, struct history_notes *out)
{
    struct noted_file file = {.source = wire_get_fixed(in, sizeof file.source)};
    file.version = wire_get_unsigned(in);
    file.recording_bytes = (int64_t)(wire_get_unsigned(in) & INT64_MAX);
    file.end_time = wire_get_real(in);
    char *copy = pool_keep(&out->pool, alloc_zeroed(in->rest.length + 1, 1));
    memcpy(copy, in->rest.start, in->rest.length);
    in->rest.start = copy;
    const char **strings[] = {&file.names.id, &file.names.label, &file.names.array_id,
                              &file.scheduler, &file.path};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = wire_get_string(in);
    if (!in->failed)
        *ARRAY_ADD(out->files) = file;
}

static void decode_row_entry(struct wire_input *in, struct history_notes *out)
{
    struct noted_row *noted = ARRAY_ADD(out->rows);
    struct job_row *row = &noted->row;
    *noted = (struct noted_row){.files_hash = wire_get_fixed(in, sizeof noted->files_hash)};
    noted->thresholds_hash = wire_get_fixed(in, sizeof noted->thresholds_hash);
    noted->noted_us = wire_get_signed(in);
#define X(key) row->key = text_make_printable(alloc_string(wire_get_string(in)));
    JOB_ROW_TEXTS(X)
    X(finding)
#undef X
#define X(key) row->key = wire_get_real(in);
    JOB_ROW_FIGURES(X)
#undef X
    row->waste_is_upper_bound = wire_get_unsigned(in);
    row->stops_early = in->rest.length && wire_get_unsigned(in);
    row->lacks_nodes = in->rest.length && wire_get_unsigned(in);
    noted->is_merged = in->rest.length && wire_get_unsigned(in);
    if (in->failed)
        job_row_free(&out->rows.items[--out->rows.count].row);
}

static bool decode_index(struct wire_input *in, struct history_notes *out)
{
    while (in->rest.length) {
        uint64_t kind = wire_get_unsigned(in), length = wire_get_unsigned(in);
        const char *bytes = (const char *)wire_get_bytes(in, length);
        if (!bytes)
            return false;
        struct wire_input entry = {.rest = {bytes, length}};
        if (kind == ENTRY_FILE)
            decode_file_entry(&entry, out);
        else if (kind == ENTRY_ROW)
            decode_row_entry(&entry, out);
        if (entry.failed)
            return false;
    }
    return true;
}

static void decode_listings(struct wire_input *in, struct history_notes *out, size_t first_row)
{
    for (size_t i = first_row; i < out->rows.count && !out->rows.items[i].row.listing; i++) {
        const char *listing = wire_get_string(in);
        out->rows.items[i].row.listing = *listing ? alloc_string(listing) : NULL;
    }
}

/* What is left of the payload are the contents. */
static bool are_contents_of(struct wire_input *payload, const struct noted_file *file)
{
    return wire_get_fixed(payload, sizeof file->source) == file->source &&
           wire_get_unsigned(payload) == file->version && !payload->failed;
}

/* Contents are in the order of their entries, so `next` only moves on. */
static void keep_contents(struct text payload, struct history_notes *out, size_t *next)
{
    while (*next < out->files.count) {
        struct noted_file *file = &out->files.items[(*next)++];
        struct wire_input in = {.rest = payload};
        if (are_contents_of(&in, file)) {
            char *copy = pool_keep(&out->pool, alloc_zeroed(in.rest.length + 1, 1));
            file->contents =
                (struct text){memcpy(copy, in.rest.start, in.rest.length), in.rest.length};
            return;
        }
    }
}

bool history_decode(struct text bytes, bool needs_listings, struct history_notes *out)
{
    struct buffer plain = {0};
    struct record record = {0};
    size_t first_row = out->rows.count, next_file = out->files.count;
    bool is_sound = skip_header(&bytes);
    while (is_sound && (is_sound = next_record(&bytes, &record)) && record.type != HISTORY_END) {
        struct wire_input in = {.rest = record.payload};
        if (record.type == HISTORY_INDEX) {
            first_row = out->rows.count;
            is_sound = wire_unpack(&in, &plain) && decode_index(&in, out);
        } else if (record.type == HISTORY_LISTINGS && needs_listings) {
            if ((is_sound = wire_unpack(&in, &plain)))
                decode_listings(&in, out, first_row);
        } else if (record.type == HISTORY_CONTENTS) {
            keep_contents(record.payload, out, &next_file);
        }
    }
    buffer_free(&plain);
    return is_sound;
}

void history_find_contents(struct text bytes, struct noted_file *const *files, size_t count)
{
    if (!skip_header(&bytes))
        return;
    for (struct record record; next_record(&bytes, &record);) {
        for (size_t i = 0; record.type == HISTORY_CONTENTS && i < count; i++) {
            struct wire_input in = {.rest = record.payload};
            if (are_contents_of(&in, files[i]))
                files[i]->contents = in.rest;
        }
    }
}

/* Unpacks at least the three strings before the signals, and gives the length of it all. */
static size_t unpack_strings(struct text contents, struct buffer *plain)
{
    for (size_t most = USUAL_STRINGS_BYTES;; most *= 4) {
        struct wire_input in = {.rest = contents};
        size_t length = wire_unpack_start(&in, most, plain);
        for (int string = 0; string < 3; string++)
            wire_get_string(&in);
        if (!in.failed || most >= length)
            return length;
    }
}

static void read_signals(struct job_file *file, const json_t *about, struct text contents,
                         size_t start)
{
    struct buffer plain = {0};
    struct wire_input in = {.rest = contents};
    if (wire_unpack(&in, &plain) && wire_get_bytes(&in, start))
        stored_job_file_read_signals(file, about, in.rest);
    buffer_free(&plain);
}

struct job_file *history_decode_contents(const struct noted_file *noted,
                                         const struct contents_place *place)
{
    struct buffer plain = {0};
    size_t length = noted->contents.length ? unpack_strings(noted->contents, &plain) : 0;
    struct wire_input in = {.rest = buffer_text(&plain)};
    const char *host = wire_get_string(&in), *job = wire_get_string(&in);
    json_t *about = json_loads(wire_get_string(&in), 0, NULL);
    size_t start = plain.length - in.rest.length;
    struct job_file *file = about ? job_file_new() : NULL;
    if (file) {
        file->origin = (struct origin){.host = alloc_string(host),
                                       .job = alloc_string(job),
                                       .whole_job = alloc_string(noted->names.id),
                                       .source = noted->source};
        stored_job_file_read(file, about, text_of(""));
        if (place && *noted->names.array_id &&
            stored_job_file_count_signals(file, about, length - start))
            packed_signals_locate(&file->packed, noted->contents, place->archive,
                                  place->archive ? (size_t)(noted->contents.start - place->bytes)
                                                 : 0);
        else
            read_signals(file, about, noted->contents, start);
    }
    json_decref(about);
    buffer_free(&plain);
    return file;
}

void history_notes_free(struct history_notes *notes)
{
    EACH (noted, notes->rows)
        job_row_free(&noted->row);
    free(notes->rows.items);
    free(notes->files.items);
    pool_free(&notes->pool);
    *notes = (struct history_notes){0};
}
