#include "cluster/folder/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/lease.h"
#include "base/parallel.h"
#include "lookup/folder_index.h"
#include "recording/host_folder.h"
#include "recording/scanner.h"

#define MAX_TROUBLES 100
/* Fewer files of a folder are not worth a thread. */
#define MANY_FILES 64
/* A name can turn into a link or a FIFO after it was looked at. */
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

struct entry {
    struct folder_file file; /* without a serial if it is of no use */
    struct timespec changed;
    char *trouble;
    int64_t seen_ns;
    UT_hash_handle hh;
};

struct catalog {
    char *path;
    pthread_mutex_t lock;
    struct entry *entries;
    struct folder_index *index;
    _Atomic uint64_t last_serial;
    _Atomic uint64_t version;   /* rises with each change to a file that is of use */
    _Atomic int64_t scanned_ns; /* when the last whole scan began */
};

static struct entry *entry_named(struct catalog *catalog, const char *name)
{
    struct entry *entry;
    HASH_FIND_STR(catalog->entries, name, entry);
    if (!entry) {
        entry = alloc_zeroed(1, sizeof *entry);
        entry->file.name = alloc_string(name);
        HASH_ADD_STR(catalog->entries, file.name, entry);
    }
    return entry;
}

static void set_trouble(struct entry *entry, const char *reason)
{
    free(entry->trouble);
    entry->trouble = reason ? alloc_string(reason) : NULL;
}

/* It is tried again at the next scan. */
static void leave_out(struct catalog *catalog, struct entry *entry, const char *reason)
{
    catalog->version += entry->file.serial != 0;
    entry->file.serial = entry->file.inode = 0;
    set_trouble(entry, reason);
}

static bool is_same_file(const struct folder_file *file, const struct stat *status)
{
    return file->device == status->st_dev && file->inode == status->st_ino;
}

static void index_outline(struct catalog *catalog, const struct folder_file *file)
{
    const struct outline *outline = &file->outline;
    const struct origin *origin = &file->origin;
    if (!folder_index_takes_file(outline))
        return;
    struct buffer value = {0};
    const int64_t numbers[] = {outline->has_end,        outline->first_s,
                               outline->last_s,         outline->start_epoch_us,
                               outline->last_key_frame, (int64_t)origin->source};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        wire_put_signed(&value, numbers[i]);
    const char *strings[] = {origin->host, origin->job, origin->whole_job, origin->run};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        wire_put_string(&value, strings[i]);
    folder_index_put(catalog->index, file->key, buffer_text(&value));
    buffer_free(&value);
}

static bool recall_outline(struct catalog *catalog, struct folder_file *file)
{
    struct buffer scratch = {0};
    struct wire_input in = {0};
    bool is_known = folder_index_get(catalog->index, file->key, &scratch, &in.rest);
    if (is_known) {
        struct outline *outline = &file->outline;
        struct origin *origin = &file->origin;
        outline->has_samples = true;
        outline->has_end = wire_get_signed(&in);
        outline->first_s = wire_get_signed(&in);
        outline->last_s = wire_get_signed(&in);
        outline->start_epoch_us = wire_get_signed(&in);
        outline->last_key_frame = wire_get_signed(&in);
        origin->source = (uint64_t)wire_get_signed(&in);
        char **strings[] = {&origin->host, &origin->job, &origin->whole_job, &origin->run};
        for (size_t i = 0; i < COUNT_OF(strings); i++)
            *strings[i] = alloc_string(wire_get_string(&in));
    }
    buffer_free(&scratch);
    return is_known;
}

static bool read_outline(struct folder_file *file, int fd, struct error *why)
{
    struct reader *reader = partial_reader_outline(fd, "it", &file->outline, why);
    bool is_read = reader && (file->outline.has_samples || error_set(why, "it holds no sample"));
    if (is_read)
        origin_of(&file->origin, reader_snapshot(reader));
    reader_close(reader);
    return is_read;
}

/* `found` has the new key, outline and origin. */
static void renew_entry(struct catalog *catalog, struct entry *entry,
                        const struct folder_file *found, const struct stat *status)
{
    struct folder_file *file = &entry->file;
    bool has_grown = file->serial && is_same_file(file, status) && file->size < status->st_size &&
                     !file->outline.has_end && file->origin.source == found->origin.source;
    if (!has_grown) {
        file->serial = ++catalog->last_serial;
        set_trouble(entry, NULL);
    }
    origin_free(&file->origin);
    file->key = found->key;
    file->origin = found->origin;
    file->outline = found->outline;
    catalog->version++;
}

static void read_entry(struct catalog *catalog, struct entry *entry, int folder, const char *name,
                       struct stat *status)
{
    struct folder_file found = {.key = folder_index_key_of_file(entry->file.name, status)};
    struct error why;
    bool is_read = recall_outline(catalog, &found), must_retry = false;
    if (!is_read) {
        int fd = lease_open(folder, name, OPEN_FLAGS);
        if (fd < 0 || fstat(fd, status) != 0) {
            leave_out(catalog, entry, errno == ENOENT ? NULL : strerror(errno));
            file_close(&fd);
            return;
        }
        found.key = folder_index_key_of_file(entry->file.name, status);
        uint64_t failed_reads = scanner_failed_reads();
        is_read = read_outline(&found, fd, &why);
        must_retry = scanner_failed_reads() != failed_reads;
        file_close(&fd);
        if (is_read && !must_retry)
            index_outline(catalog, &found);
    }
    if (is_read)
        renew_entry(catalog, entry, &found, status);
    else
        leave_out(catalog, entry, why.text);
    entry->file.device = status->st_dev;
    entry->file.inode = status->st_ino;
    entry->file.size = status->st_size;
    entry->changed = must_retry ? (struct timespec){0} : status->st_ctim;
}

/* The files of one folder, while they are looked at side by side. */
struct folder_scan {
    struct catalog *catalog;
    int fd;
    struct buffer path; /* the folder's name with a slash, or nothing for the top */
    size_t prefix_length;
    ARRAY(struct entry *) entries;
};

static void add_name(struct folder_scan *scan, const char *name, int64_t now_ns)
{
    buffer_resize(&scan->path, scan->prefix_length);
    buffer_append(&scan->path, name, strlen(name));
    struct entry *entry = entry_named(scan->catalog, scan->path.bytes);
    /* A listing of a changing folder can give a name twice. */
    if (entry->seen_ns != now_ns)
        *ARRAY_ADD(scan->entries) = entry;
    entry->seen_ns = now_ns;
}

static void scan_file(void *context, void *item)
{
    const struct folder_scan *scan = context;
    struct entry *entry = *(struct entry **)item;
    const char *name = entry->file.name + scan->prefix_length;
    struct stat status;
    if (fstatat(scan->fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        entry->seen_ns = 0;
    else if (!S_ISREG(status.st_mode))
        leave_out(scan->catalog, entry,
                  S_ISLNK(status.st_mode) ? "it is a symbolic link, and none is followed"
                                          : "it is not a regular file");
    else if (!is_same_file(&entry->file, &status) || entry->file.size != status.st_size ||
             memcmp(&entry->changed, &status.st_ctim, sizeof entry->changed) != 0)
        read_entry(scan->catalog, entry, scan->fd, name, &status);
}

/* `inner` is the name of a folder below the top, or NULL for the top. */
static struct folder_scan start_scan(struct catalog *catalog, int fd, const char *inner)
{
    struct folder_scan scan = {.catalog = catalog, .fd = fd};
    if (inner)
        buffer_printf(&scan.path, "%s/", inner);
    scan.prefix_length = scan.path.length;
    return scan;
}

static void finish_scan(struct folder_scan *scan)
{
    parallel_for_each(scan->entries.items, scan->entries.count, sizeof(struct entry *),
                      scan->entries.count >= MANY_FILES, scan_file, scan);
    free(scan->entries.items);
    buffer_free(&scan->path);
}

static void scan_own_files(struct catalog *catalog, int top, const char *inner, int64_t now_ns)
{
    char *path = alloc_format("%s/%s", catalog->path, inner);
    string_list names = host_folder_list(path, "*.jvr");
    free(path);
    int fd = names.count ? openat(top, inner, OPEN_FLAGS | O_PATH | O_DIRECTORY) : -1;
    struct folder_scan scan = start_scan(catalog, fd, inner);
    EACH (name, names)
        add_name(&scan, *name, now_ns);
    finish_scan(&scan);
    file_close(&fd);
    string_list_free(&names);
}

// NOLINTNEXTLINE(misc-no-recursion): one level
static bool scan_folder(struct catalog *catalog, int fd, const char *inner, int64_t now_ns)
{
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        file_close(&fd);
        return false;
    }
    struct folder_scan scan = start_scan(catalog, fd, inner);
    for (const struct dirent *found; (found = readdir(folder));) {
        const char *name = found->d_name, *extension = strrchr(name, '.');
        bool is_recording = extension && strcmp(extension, ".jvr") == 0;
        struct stat status;
        if (name[0] == '.' ||
            (!is_recording && (inner || fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0)))
            continue;
        if (is_recording || S_ISLNK(status.st_mode)) {
            add_name(&scan, name, now_ns);
        } else if (S_ISDIR(status.st_mode) &&
                   !scan_folder(catalog, openat(fd, name, OPEN_FLAGS | O_DIRECTORY), name,
                                now_ns)) {
            const char *reason = strerror(errno);
            struct entry *entry = entry_named(catalog, name);
            entry->seen_ns = now_ns;
            leave_out(catalog, entry, reason);
            scan_own_files(catalog, fd, name, now_ns);
        }
    }
    finish_scan(&scan);
    closedir(folder);
    return true;
}

static void free_file(struct folder_file *file)
{
    free(file->name);
    origin_free(&file->origin);
}

static void forget_unseen(struct catalog *catalog, int64_t now_ns)
{
    struct entry *entry, *next;
    HASH_ITER (hh, catalog->entries, entry, next) {
        if (entry->seen_ns == now_ns)
            continue;
        catalog->version += entry->file.serial != 0;
        HASH_DEL(catalog->entries, entry); // NOLINT(clang-analyzer-unix.Malloc)
        free_file(&entry->file);
        free(entry->trouble);
        free(entry);
    }
}

static int open_top(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
}

static void save_index(struct catalog *catalog)
{
    ARRAY(uint64_t) keys = {0};
    for (const struct entry *entry = catalog->entries; entry; entry = entry->hh.next)
        *ARRAY_ADD(keys) = entry->file.key; // NOLINT(clang-analyzer-unix.Malloc): uthash
    folder_index_save(catalog->index, keys.items, keys.count);
    free(keys.items);
}

static bool scan(struct catalog *catalog, struct error *why)
{
    uint64_t version = catalog->version;
    int64_t now_ns = clock_now_ns();
    if (!scan_folder(catalog, open_top(catalog->path), NULL, now_ns))
        return error_system(why, "cannot read the folder %s", catalog->path);
    forget_unseen(catalog, now_ns);
    if (catalog->version != version)
        save_index(catalog);
    catalog->scanned_ns = now_ns;
    return true;
}

struct catalog *catalog_open(const char *path, bool keeps_index, struct error *why)
{
    struct catalog *catalog = alloc_zeroed(1, sizeof *catalog);
    catalog->path = alloc_string(path);
    catalog->index = keeps_index ? folder_index_open(path, "outlines") : NULL;
    pthread_mutex_init(&catalog->lock, NULL);
    if (scan(catalog, why))
        return catalog;
    catalog_close(catalog);
    return NULL;
}

bool catalog_is_in_scope(const struct folder_file *file, const struct scope *scope)
{
    return !scope ||
           (file->outline.first_s < scope->to_s && file->outline.last_s >= scope->from_s &&
            scope_has_host(scope, file->origin.host) &&
            (!scope->job || origin_is_of_job(&file->origin, scope->job)));
}

static int compare_files(const void *a, const void *b)
{
    const struct folder_file *one = a, *other = b;
    int order = strverscmp(one->origin.host, other->origin.host);
    order = order ? order : COMPARE(one->outline.first_s, other->outline.first_s);
    order = order ? order : COMPARE(one->origin.source, other->origin.source);
    return order ? order : COMPARE(other->size, one->size);
}

void file_selection_sort(file_selection *files)
{
    size_t kept = 0;
    ARRAY_SORT(*files, compare_files);
    EACH (file, *files) {
        if (kept && files->items[kept - 1].origin.source == file->origin.source)
            free_file(file);
        else
            files->items[kept++] = *file;
    }
    files->count = kept;
}

void file_selection_add(file_selection *files, const struct folder_file *file)
{
    struct folder_file *copy = ARRAY_ADD(*files);
    *copy = *file;
    char **strings[] = {&copy->name, &copy->origin.host, &copy->origin.job, &copy->origin.whole_job,
                        &copy->origin.run};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = alloc_string(*strings[i]);
}

bool catalog_scan(struct catalog *catalog, const struct scope *scope, struct error *why)
{
    int64_t asked_ns = scope && scope->asked_ns ? scope->asked_ns : clock_now_ns();
    if (catalog->scanned_ns > asked_ns)
        return true;
    pthread_mutex_lock(&catalog->lock);
    /* Requests that had to wait share one scan. */
    bool sound = catalog->scanned_ns > asked_ns || scan(catalog, why);
    pthread_mutex_unlock(&catalog->lock);
    return sound;
}

bool catalog_visit(struct catalog *catalog, uint64_t *version,
                   void (*visit)(void *context, const struct folder_file *), void *context)
{
    if (version && *version == catalog->version)
        return false;
    pthread_mutex_lock(&catalog->lock);
    for (const struct entry *entry = catalog->entries; entry; entry = entry->hh.next)
        if (entry->file.serial) // NOLINT(clang-analyzer-unix.Malloc): it cannot follow uthash
            visit(context, &entry->file);
    if (version)
        *version = catalog->version;
    pthread_mutex_unlock(&catalog->lock);
    return true;
}

struct selecting {
    const struct scope *scope;
    file_selection *out;
};

static void select_file(void *context, const struct folder_file *file)
{
    const struct selecting *selecting = context;
    if (catalog_is_in_scope(file, selecting->scope))
        file_selection_add(selecting->out, file);
}

bool catalog_select(struct catalog *catalog, const struct scope *scope, file_selection *out,
                    struct error *why)
{
    if (!catalog_scan(catalog, scope, why))
        return false;
    catalog_visit(catalog, NULL, select_file, &(struct selecting){scope, out});
    file_selection_sort(out);
    return true;
}

bool file_selection_next_host(const file_selection *files, file_selection *host)
{
    size_t first = host->items ? (size_t)(host->items - files->items) + host->count : 0;
    if (first == files->count)
        return false;
    *host = (file_selection){.items = files->items + first};
    while (first + host->count < files->count &&
           strcmp(host->items[host->count].origin.host, host->items->origin.host) == 0)
        host->count++;
    return true;
}

void file_selection_free(file_selection *files)
{
    EACH (file, *files)
        free_file(file);
    free(files->items);
    *files = (file_selection){0};
}

/* Takes the folder's descriptor over. */
static int open_below(int folder, const char *name, int flags)
{
    int fd = folder < 0 ? -1 : lease_open(folder, name, OPEN_FLAGS | flags);
    file_close(&folder);
    return fd;
}

int catalog_open_file(struct catalog *catalog, const struct folder_file *file)
{
    int fd = open_top(catalog->path);
    const char *slash = strchr(file->name, '/');
    if (slash) {
        char *inner = alloc_format("%.*s", (int)(slash - file->name), file->name);
        fd = open_below(fd, inner, O_PATH | O_DIRECTORY);
        free(inner);
    }
    fd = open_below(fd, slash ? slash + 1 : file->name, 0);
    if (fd < 0 && errno != ENOENT)
        catalog_note_trouble(catalog, file, strerror(errno));
    struct stat status;
    if (fd >= 0 && (fstat(fd, &status) != 0 || !is_same_file(file, &status)))
        file_close(&fd);
    return fd;
}

void catalog_note_trouble(struct catalog *catalog, const struct folder_file *file,
                          const char *reason)
{
    struct entry *entry;
    pthread_mutex_lock(&catalog->lock);
    HASH_FIND_STR(catalog->entries, file->name, entry);
    if (entry && entry->file.serial == file->serial)
        set_trouble(entry, reason);
    pthread_mutex_unlock(&catalog->lock);
}

static json_t *list_troubles(struct catalog *catalog, size_t limit)
{
    json_t *troubles = json_array();
    pthread_mutex_lock(&catalog->lock);
    for (const struct entry *entry = catalog->entries; entry; entry = entry->hh.next)
        if (entry->trouble && json_array_size(troubles) < limit)
            json_array_append_new(troubles,
                                  json_pack("{so so}", "file", json_printable(entry->file.name),
                                            "reason", json_printable(entry->trouble)));
    pthread_mutex_unlock(&catalog->lock);
    return troubles;
}

json_t *catalog_troubles(struct catalog *catalog)
{
    return list_troubles(catalog, MAX_TROUBLES);
}

json_t *catalog_all_troubles(struct catalog *catalog)
{
    return list_troubles(catalog, SIZE_MAX);
}

void catalog_close(struct catalog *catalog)
{
    forget_unseen(catalog, -1);
    folder_index_close(catalog->index);
    pthread_mutex_destroy(&catalog->lock);
    free(catalog->path);
    free(catalog);
}
