/* A folder of recordings as a source of alerts. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cluster/alert/source.h"
#include "cluster/folder/folder.h"
#include "cluster/folder/store.h"

/* A job is read if a file of it was written so lately. Whether it runs is decided after that. An
 * agent also closes a running job's file, whereas an open one may have a long interval. */
#define CLOSED_LATELY_S 360
#define OPEN_LATELY_S 7200

struct folder_source {
    struct alert_source source;
    file_selection files;
};

static struct catalog *catalog_of(const struct alert_source *source)
{
    return ((struct folder *)source->store)->catalog;
}

static void list_agents(const file_selection *files, struct source_listing *out)
{
    for (file_selection host = {0}; file_selection_next_host(files, &host);) {
        int64_t last_s = 0;
        EACH (file, host)
            if (!*file->origin.job && !*file->origin.run)
                last_s = max64(last_s, file->outline.last_s);
        if (last_s)
            *ARRAY_ADD(out->agents) = (struct listed_agent){host.items->origin.host, last_s};
    }
}

static int compare_jobs(const void *left, const void *right)
{
    const struct folder_file *a = left, *b = right;
    int order = strcmp(a->origin.whole_job, b->origin.whole_job);
    return order ? order : COMPARE(a->serial, b->serial);
}

static void list_recordings(file_selection *files, int64_t now_s, struct source_listing *out)
{
    ARRAY_SORT(*files, compare_jobs);
    const struct folder_file *all = files->items;
    for (size_t first = 0, end = 0; first < files->count; first = end) {
        const char *job = all[first].origin.whole_job;
        bool may_run = false;
        for (; end < files->count && strcmp(all[end].origin.whole_job, job) == 0; end++)
            may_run |= now_s - all[end].outline.last_s <=
                       (all[end].outline.has_end ? CLOSED_LATELY_S : OPEN_LATELY_S);
        for (size_t i = first; *job && may_run && i < end; i++)
            *ARRAY_ADD(out->recordings) = (struct listed_recording){
                job, all[i].serial, (uint64_t)all[i].size, all[i].outline.last_s, &all[i]};
    }
}

/* The catalog also leaves out links, and files that are empty or damaged. Those hide nothing, and
 * nor does a file that has not been written for long. */
static bool may_hide_news(const char *path, int64_t now_s)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno != ENOENT;
    bool is_file = S_ISREG(status.st_mode);
    if (is_file ? now_s - status.st_mtime > OPEN_LATELY_S : !S_ISDIR(status.st_mode))
        return false;
    char byte;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    bool is_unread = fd < 0 || (is_file && read(fd, &byte, 1) < 0);
    file_close(&fd);
    return is_unread;
}

/* An agent's folder has the name of its host. */
static void list_unread_hosts(struct alert_source *source, int64_t now_s,
                              struct source_listing *out)
{
    json_t *troubles = catalog_all_troubles(catalog_of(source)), *trouble;
    size_t index;
    json_array_foreach (troubles, index, trouble) {
        const char *name = json_string_at(trouble, "file");
        const char *path = pool_format(&out->pool, "%s/%s", source->name, name);
        const char *host = pool_format(&out->pool, "%.*s", (int)strcspn(name, "/"), name);
        if (strcmp(host, "lost+found") == 0 || string_list_has(&out->unread_hosts, host) ||
            !may_hide_news(path, now_s))
            continue;
        *ARRAY_ADD(out->unread_hosts) = alloc_string(host);
        error_set(&out->unread, "cannot read %s: %s", path, json_string_at(trouble, "reason"));
    }
    json_decref(troubles);
}

static bool list(struct alert_source *source, int64_t now_s, struct source_listing *out,
                 struct error *why)
{
    file_selection *files = &((struct folder_source *)source)->files;
    file_selection_free(files);
    if (!source->store && !(source->store = store_open_folder(source->name, NULL, why)))
        return false;
    if (!catalog_select(catalog_of(source), NULL, files, why))
        return false;
    out->is_empty = !files->count;
    list_agents(files, out);
    list_recordings(files, now_s, out);
    list_unread_hosts(source, now_s, out);
    return true;
}

static bool open_recording(struct alert_source *source, const struct wanted_bytes *wanted, int *fd,
                           struct error *why)
{
    const struct folder_file *file = wanted->recording->place;
    *fd = catalog_open_file(catalog_of(source), file);
    if (*fd >= 0)
        return true;
    int cause = errno;
    char *path = alloc_format("%s/%s", source->name, file->name);
    bool is_deleted = access(path, F_OK) != 0 && errno == ENOENT;
    errno = cause;
    error_system(why, "cannot read %s", path);
    free(path);
    return is_deleted;
}

static void close_source(struct alert_source *source)
{
    file_selection_free(&((struct folder_source *)source)->files);
    if (source->store)
        source->store->methods->close(source->store);
    free(source->name);
    free(source);
}

struct alert_source *alert_source_of_folder(const char *path)
{
    struct folder_source *folder = alloc_zeroed(1, sizeof *folder);
    /* Links are not resolved, since the name must stay while the folder cannot be reached. */
    folder->source = (struct alert_source){.name = file_absolute_path(path),
                                           .list = list,
                                           .open = open_recording,
                                           .close = close_source};
    return &folder->source;
}
