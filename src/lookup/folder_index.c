/* The file is a run of records, framed and checksummed as a recording's are. Each has a key of 8
 * bytes and then the value. Of those with one key, the last counts. */
#include "lookup/folder_index.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/intern.h"
#include "base/number.h"
#include "jobvitals/version.h"
#include "lookup/cache_folder.h"
#include "recording/wire.h"

#define RECORD_TYPE 1
/* On NFS, each append is a trip to the server. */
#define BYTES_AT_ONCE ((size_t)(256 * KIB))
#define SPARE_RECORDS 64
/* A recording without an end that has not grown for so long has lost its writer. */
#define ABANDONED_S 3600

struct place {
    off_t offset; /* in the file, or in `pending` */
    uint32_t size;
    bool is_pending;
};

struct index_file {
    int fd;
    struct intern keys;
    ARRAY(struct place) places; /* by key */
    size_t records;             /* with those that later ones replace */
    bool is_damaged;
    struct buffer pending;
    ARRAY(uint32_t) pending_keys;
};

struct folder_index {
    pthread_rwlock_t lock;
    char *name;
    uint64_t salt;
    _Atomic bool is_loaded;
    int folder; /* -1 if the file has no name */
    struct index_file file;
};

static uint64_t hash_status(uint64_t hash, const struct stat *status)
{
    const int64_t parts[] = {(int64_t)status->st_ino, status->st_size,
                             status->st_mtim.tv_sec,  status->st_mtim.tv_nsec,
                             status->st_ctim.tv_sec,  status->st_ctim.tv_nsec};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = hash_integer(hash, (uint64_t)parts[i]);
    return hash;
}

bool folder_index_takes_file(const struct outline *outline)
{
    return outline->has_end || time(NULL) - outline->last_s >= ABANDONED_S;
}

/* The device's number is left out, since it differs between the clients of one NFS server. */
uint64_t folder_index_key_of_file(const char *name, const struct stat *status)
{
    return hash_status(hash_string(HASH_START, name), status);
}

/* Another build may judge jobs differently, or encode its values differently. */
static uint64_t identify_program(void)
{
    struct stat status = {0};
    stat("/proc/self/exe", &status);
    uint64_t hash = hash_integer(hash_string(HASH_START, JOBVITALS_VERSION), status.st_size);
    return hash_integer(hash, (uint64_t)status.st_mtime);
}

struct folder_index *folder_index_open(const char *folder, const char *part)
{
    struct folder_index *index = alloc_zeroed(1, sizeof *index);
    char *path = realpath(folder, NULL);
    index->name = alloc_format("%016" PRIx64 "-%s.index",
                               hash_string(HASH_START, path ? path : folder), part);
    free(path);
    pthread_rwlock_init(&index->lock, NULL);
    index->salt = identify_program();
    index->folder = index->file.fd = -1;
    return index;
}

static uint32_t set_place(struct index_file *file, uint64_t key, struct place place)
{
    uint32_t number = intern_add(&file->keys, &key, sizeof key);
    *(number < file->places.count ? &file->places.items[number] : ARRAY_ADD(file->places)) = place;
    file->records++;
    return number;
}

/* Notes the whole records, and returns how many bytes are done with. */
static size_t note_records(struct index_file *file, struct text bytes, off_t offset, bool is_last)
{
    size_t done = 0;
    while (done < bytes.length) {
        struct record record;
        enum frame_status status =
            wire_parse_record((struct text){bytes.start + done, bytes.length - done}, &record);
        if (status == FRAME_SHORT && !is_last)
            break;
        bool is_sound = status == FRAME_WHOLE && record.payload.length >= sizeof(uint64_t);
        if (is_sound)
            set_place(file, wire_get_fixed(&(struct wire_input){record.payload, false}, 8),
                      (struct place){offset + (off_t)done, (uint32_t)record.size, false});
        file->is_damaged |= !is_sound;
        done += is_sound ? record.size : 1;
    }
    return done;
}

static void read_places(struct index_file *file)
{
    struct buffer bytes = {0};
    off_t offset = 0;
    for (ssize_t got = 1; got > 0;) {
        got = pread(file->fd, buffer_reserve(&bytes, BYTES_AT_ONCE), BYTES_AT_ONCE,
                    offset + (off_t)bytes.length);
        buffer_resize(&bytes, bytes.length + (size_t)at_least_zero(got));
        size_t done = note_records(file, buffer_text(&bytes), offset, got <= 0);
        buffer_drop_front(&bytes, done);
        offset += (off_t)done;
    }
    buffer_free(&bytes);
}

/* Not before it is needed, since many commands need only some of a folder's parts. */
static void load(struct folder_index *index)
{
    if (index->is_loaded)
        return;
    pthread_rwlock_wrlock(&index->lock);
    if (!index->is_loaded) {
        index->folder = cache_folder_open();
        index->file.fd = cache_folder_open_file(index->folder, index->name);
        if (index->file.fd < 0) {
            file_close(&index->folder);
            index->file.fd = cache_folder_open_unnamed();
        }
        read_places(&index->file);
        index->is_loaded = true;
    }
    pthread_rwlock_unlock(&index->lock);
}

static bool read_value(const struct index_file *file, uint64_t key, struct buffer *scratch,
                       struct text *value)
{
    uint32_t number = intern_find(&file->keys, &key, sizeof key);
    if (number == INTERN_NONE)
        return false;
    struct place place = file->places.items[number];
    buffer_resize(scratch, 0);
    if (place.is_pending)
        buffer_append(scratch, file->pending.bytes + place.offset, place.size);
    else if (pread(file->fd, buffer_reserve(scratch, place.size), place.size, place.offset) ==
             (ssize_t)place.size)
        buffer_resize(scratch, place.size);
    struct record record;
    if (!scratch->length || wire_parse_record(buffer_text(scratch), &record) != FRAME_WHOLE)
        return false;
    struct wire_input in = {.rest = record.payload};
    bool is_same = wire_get_fixed(&in, sizeof key) == key && !in.failed;
    *value = in.rest;
    return is_same;
}

bool folder_index_get(struct folder_index *index, uint64_t key, struct buffer *scratch,
                      struct text *value)
{
    if (!index)
        return false;
    load(index);
    pthread_rwlock_rdlock(&index->lock);
    bool is_found = read_value(&index->file, key ^ index->salt, scratch, value);
    pthread_rwlock_unlock(&index->lock);
    return is_found;
}

/* Passing `ulimit -f` would end the process. */
static bool has_room(int fd, size_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
           (rlim_t)lseek(fd, 0, SEEK_END) + bytes <= limit.rlim_cur;
}

/* Where NFS lets two writers overwrite each other, the checksums and the keys show it. */
static void write_pending(struct index_file *file)
{
    struct buffer *pending = &file->pending;
    bool is_written = pending->length && has_room(file->fd, pending->length) &&
                      file_write_all(file->fd, pending->bytes, pending->length);
    off_t start = is_written ? lseek(file->fd, 0, SEEK_CUR) - (off_t)pending->length : 0;
    EACH (number, file->pending_keys) {
        struct place *place = &file->places.items[*number];
        if (place->is_pending)
            *place = (struct place){start + place->offset, is_written ? place->size : 0, false};
    }
    file->pending_keys.count = 0;
    buffer_free(pending);
}

static void add_record(struct index_file *file, uint64_t key, struct text value)
{
    struct buffer payload = {0};
    size_t start = file->pending.length;
    wire_put_fixed(&payload, key, sizeof key);
    buffer_append(&payload, value.start, value.length);
    wire_put_record(&file->pending, RECORD_TYPE, buffer_text(&payload));
    buffer_free(&payload);
    struct place place = {(off_t)start, (uint32_t)(file->pending.length - start), true};
    *ARRAY_ADD(file->pending_keys) = set_place(file, key, place);
    if (file->pending.length >= BYTES_AT_ONCE)
        write_pending(file);
}

void folder_index_put(struct folder_index *index, uint64_t key, struct text value)
{
    if (!index || value.length + sizeof key > WIRE_MAX_PAYLOAD_BYTES)
        return;
    load(index);
    pthread_rwlock_wrlock(&index->lock);
    add_record(&index->file, key ^ index->salt, value);
    pthread_rwlock_unlock(&index->lock);
}

static void close_file(struct index_file *file)
{
    write_pending(file);
    file_close(&file->fd);
    intern_free(&file->keys);
    free(file->places.items);
    free(file->pending_keys.items);
}

/* The old file is unlinked first, so that a process that is killed leaves no second one. Others
 * that have it open go on with it. */
static void rewrite(struct folder_index *index, const uint64_t *keys, size_t key_count)
{
    struct index_file fresh = {0};
    if (index->folder >= 0 && unlinkat(index->folder, index->name, 0) != 0 && errno != ENOENT)
        file_close(&index->folder);
    fresh.fd = cache_folder_open_file(index->folder, index->name);
    if (fresh.fd < 0)
        fresh.fd = cache_folder_open_unnamed();
    struct buffer scratch = {0};
    struct text value;
    for (size_t i = 0; i < key_count; i++)
        if (read_value(&index->file, keys[i] ^ index->salt, &scratch, &value))
            add_record(&fresh, keys[i] ^ index->salt, value);
    write_pending(&fresh);
    buffer_free(&scratch);
    close_file(&index->file);
    index->file = fresh;
}

void folder_index_save(struct folder_index *index, const uint64_t *keys, size_t key_count)
{
    if (!index || !index->is_loaded)
        return;
    pthread_rwlock_wrlock(&index->lock);
    write_pending(&index->file);
    if (index->file.is_damaged || index->file.records > key_count + key_count / 2 + SPARE_RECORDS)
        rewrite(index, keys, key_count);
    pthread_rwlock_unlock(&index->lock);
}

void folder_index_close(struct folder_index *index)
{
    if (!index)
        return;
    close_file(&index->file);
    file_close(&index->folder);
    pthread_rwlock_destroy(&index->lock);
    free(index->name);
    free(index);
}
