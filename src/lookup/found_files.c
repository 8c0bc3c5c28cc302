#include "lookup/found_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/lease.h"
#include "base/parallel.h"
#include "lookup/job_names.h"
#include "recording/host_folder.h"
#include "recording/scanner.h"
#include "recording/wire.h"

/* An agent's recordings of its node hold no job, and need not be opened to tell. */
#define NODE_FILE_PATTERN "node-[0-9]*T[0-9]*.[0-9][0-9][0-9]Z.jvr"
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

struct search {
    size_t prefix_length; /* of the folder's path, with its slash */
    struct folder_index *index;
};

static bool add_paths(found_file_list *files, const char *path, string_list *inner)
{
    DIR *listing = opendir(path);
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        struct stat status;
        if (*name == '.' || fnmatch(NODE_FILE_PATTERN, name, 0) == 0)
            continue;
        if (entry->d_type != DT_DIR && fnmatch("*.jvr", name, 0) == 0)
            ARRAY_ADD(*files)->path = alloc_format("%s/%s", path, name);
        else if (inner && fstatat(dirfd(listing), name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                 S_ISDIR(status.st_mode))
            *ARRAY_ADD(*inner) = alloc_format("%s/%s", path, name);
    }
    closedir(listing);
    return true;
}

/* For an agent's folder that this user may not list. False, with errno as it was, if that has
 * nothing of theirs. */
static bool add_own_paths(found_file_list *files, const char *path)
{
    int cause = errno;
    string_list names = host_folder_list(path, "*.jvr");
    bool has_any = names.count;
    EACH (name, names)
        ARRAY_ADD(*files)->path = alloc_format("%s/%s", path, *name);
    string_list_free(&names);
    errno = cause;
    return has_any;
}

/* As the index holds them. */
static void put_names(struct buffer *out, int fd, const struct reader *reader,
                      const struct outline *outline)
{
    const struct snapshot *snapshot = reader_snapshot(reader);
    struct origin origin;
    struct pool pool = {0};
    struct job_identity identity;
    struct error damage;
    origin_of(&origin, snapshot);
    job_identity_read(&identity, snapshot->meta, &pool);
    /* An agent may learn only after a file's start what the job is called. A prolog does not say.
     */
    const struct scheduled_job *known = &identity.scheduled;
    bool may_learn = json_object_get(snapshot->meta, "agent") && known->scheduler &&
                     !*known->array_task && !known->record.is_told;
    struct reader *described = may_learn ? partial_reader_describe(fd, outline, &damage) : NULL;
    if (described)
        job_identity_read(&identity, reader_snapshot(described)->meta, &pool);
    identity.id = origin.whole_job;
    struct job_names names = job_names_of(&identity);
    wire_put_string(out, names.id);
    wire_put_string(out, names.label);
    wire_put_string(out, names.array_id);
    wire_put_string(out, identity.user ? identity.user : "");
    wire_put_string(out, known->scheduler ? known->scheduler->key : "");
    wire_put_unsigned(out, hash_integer(origin.source, (uint64_t)lseek(fd, 0, SEEK_END)));
    wire_put_signed(out, outline->last_s);
    reader_close(described);
    pool_free(&pool);
    origin_free(&origin);
}

static void get_names(struct found_file *found, struct text value)
{
    struct wire_input in = {.rest = value};
    char **strings[] = {&found->id, &found->label, &found->array_id, &found->user};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = alloc_string(wire_get_string(&in));
    found->scheduler = scheduler_find(wire_get_string(&in));
    found->version = wire_get_unsigned(&in);
    found->last_s = wire_get_signed(&in);
}

static bool read_names(const struct search *search, const struct found_file *found,
                       struct buffer *out)
{
    struct outline outline;
    struct error unreadable;
    uint64_t failed_reads = scanner_failed_reads();
    int fd = lease_open(AT_FDCWD, found->path, OPEN_FLAGS);
    struct reader *reader = fd < 0 ? NULL : partial_reader_outline(fd, "it", &outline, &unreadable);
    bool is_read = reader && outline.has_samples;
    buffer_resize(out, 0);
    if (is_read)
        put_names(out, fd, reader, &outline);
    if (is_read && folder_index_takes_file(&outline) && scanner_failed_reads() == failed_reads)
        folder_index_put(search->index, found->key, buffer_text(out));
    reader_close(reader);
    file_close(&fd);
    return is_read;
}

static void identify(void *context, void *item)
{
    const struct search *search = context;
    struct found_file *found = item;
    struct stat status;
    if (lstat(found->path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    found->key = folder_index_key_of_file(found->path + search->prefix_length, &status);
    struct buffer scratch = {0};
    struct text value;
    if (folder_index_get(search->index, found->key, &scratch, &value))
        get_names(found, value);
    else if (read_names(search, found, &scratch))
        get_names(found, buffer_text(&scratch));
    buffer_free(&scratch);
}

static int compare_ids(const void *left, const void *right)
{
    const struct found_file *a = left, *b = right;
    int order = strcmp(a->id, b->id);
    return order ? order : strcmp(a->path, b->path);
}

static void free_file(struct found_file *found)
{
    free(found->path);
    free(found->id);
    free(found->label);
    free(found->array_id);
    free(found->user);
    *found = (struct found_file){0};
}

bool found_files_list(const char *folder, struct folder_index *index, found_file_list *out,
                      struct error *why)
{
    string_list inner = {0};
    if (!add_paths(out, folder, &inner) && !add_own_paths(out, folder))
        return error_system(why, "cannot read the folder %s", folder);
    EACH (path, inner)
        if (!add_paths(out, *path, NULL))
            add_own_paths(out, *path);
    string_list_free(&inner);
    parallel_for_each(out->items, out->count, sizeof *out->items, true, identify,
                      &(struct search){strlen(folder) + 1, index});
    ARRAY(uint64_t) keys = {0};
    EACH (found, *out) {
        *ARRAY_ADD(keys) = found->key;
        if (!found->id || !*found->id)
            free_file(found);
    }
    folder_index_save(index, keys.items, keys.count);
    free(keys.items);
    ARRAY_KEEP(found, *out, found->id);
    ARRAY_SORT(*out, compare_ids);
    return true;
}

void found_files_free(found_file_list *files)
{
    EACH (found, *files)
        free_file(found);
    free(files->items);
    *files = (found_file_list){0};
}
