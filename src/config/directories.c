#include "config/directories.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/worker.h"
#include "config/misnamed.h"

#define FOLDERS 3
/* Longer than a recording is waited for: a home may have to be mounted first. */
#define WAIT_LIMIT_SECONDS 5

/* The files of one name, as far as they could be read. */
struct lookup {
    struct worker worker;
    char *name;
    string_list folders, paths;
    bool last_is_chosen;
    struct yaml_file files[FOLDERS];
    size_t parsed, merged;
    bool is_sound, is_done;
    struct error why;
    struct lookup *next_ahead;
};

static bool limits_waiting, has_stalled;
static struct lookup *first_ahead; /* of those that were started before they were needed */

void config_limit_waiting(void)
{
    limits_waiting = true;
}

static struct lookup *lookup_new(const char *name, const char *chosen)
{
    struct lookup *lookup = alloc_zeroed(1, sizeof *lookup);
    const char *xdg = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    lookup->name = alloc_string(name);
    *ARRAY_ADD(lookup->folders) = alloc_string("/etc/jobvitals");
    if (xdg && *xdg == '/')
        *ARRAY_ADD(lookup->folders) = alloc_format("%s/jobvitals", xdg);
    else if (home && *home == '/')
        *ARRAY_ADD(lookup->folders) = alloc_format("%s/.config/jobvitals", home);
    if (!chosen)
        chosen = getenv("JOBVITALS_CONFIG");
    lookup->last_is_chosen = chosen && *chosen;
    if (lookup->last_is_chosen)
        *ARRAY_ADD(lookup->folders) = alloc_string(chosen);
    return lookup;
}

static void lookup_free(void *state)
{
    struct lookup *lookup = state;
    for (size_t i = lookup->merged; i < lookup->parsed; i++)
        yaml_file_close(&lookup->files[i]);
    string_list_free(&lookup->folders);
    string_list_free(&lookup->paths);
    free(lookup->name);
    free(lookup);
}

/* For a folder in which the file cannot be found. False if the user meant it to be there. */
static bool check_absence(struct lookup *lookup, const char *folder)
{
    char *found = misnamed_find(folder, lookup->name);
    if (!found)
        return true;
    if (strcmp(found, lookup->name) == 0)
        error_set(&lookup->why, "%s/%s cannot be reached; is it a link to nothing?", folder, found);
    else
        error_set(&lookup->why, "\"%s/%s\" is not read; rename it to %s", folder,
                  text_make_printable(found), lookup->name);
    free(found);
    return false;
}

static bool read_in(struct lookup *lookup, const char *folder)
{
    const char *name = lookup->name;
    if (!file_exists("%s/%s", folder, name))
        return check_absence(lookup, folder);
    char *path = alloc_format("%s/%s", folder, name);
    *ARRAY_ADD(lookup->paths) = path;
    bool is_read = yaml_file_read(&lookup->files[lookup->parsed], path, &lookup->why);
    lookup->parsed += is_read;
    return is_read;
}

static void read_files(void *state)
{
    struct lookup *lookup = state;
    const char *last = lookup->folders.items[lookup->folders.count - 1];
    lookup->is_sound =
        !lookup->last_is_chosen || file_exists("%s/", last) ||
        error_system(&lookup->why, "cannot use %s as the configuration folder", last);
    EACH (folder, lookup->folders)
        lookup->is_sound = lookup->is_sound && read_in(lookup, *folder);
    worker_set_flag(&lookup->worker, &lookup->is_done);
}

static struct lookup *start_lookup(const char *name, const char *chosen)
{
    struct lookup *lookup = lookup_new(name, chosen);
    if (!limits_waiting)
        worker_init_owned(&lookup->worker, lookup_free, lookup);
    if (!limits_waiting || !worker_start(&lookup->worker, read_files, lookup_free, lookup))
        read_files(lookup);
    return lookup;
}

void config_read_ahead(const char *name, const char *chosen)
{
    config_limit_waiting();
    struct lookup *lookup = start_lookup(name, chosen);
    lookup->next_ahead = first_ahead;
    first_ahead = lookup;
}

/* NULL if none of this name was started. */
static struct lookup *take_read_ahead(const char *name)
{
    struct lookup **link = &first_ahead;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next_ahead;
    struct lookup *lookup = *link;
    if (lookup)
        *link = lookup->next_ahead;
    return lookup;
}

bool config_merge_files(const char *name, const char *chosen, config_merger *merge, void *target,
                        struct error *why)
{
    struct lookup *lookup = take_read_ahead(name);
    if (!lookup && !has_stalled)
        lookup = start_lookup(name, chosen);
    int64_t deadline_ns = clock_now_ns() + WAIT_LIMIT_SECONDS * NS_PER_SECOND;
    if (lookup &&
        (has_stalled || !worker_await_flag(&lookup->worker, &lookup->is_done, deadline_ns))) {
        has_stalled = true;
        worker_release(&lookup->worker);
    }
    if (!lookup || has_stalled)
        return error_set(why, "a folder that may hold %s does not answer within %d s", name,
                         WAIT_LIMIT_SECONDS);
    bool is_sound = true;
    while (is_sound && lookup->merged < lookup->parsed) {
        struct yaml_file *file = &lookup->files[lookup->merged++];
        file->why = why;
        merge(target, file);
        is_sound = yaml_file_close(file);
    }
    if (is_sound && !lookup->is_sound)
        is_sound = error_set(why, "%s", lookup->why.text);
    worker_release(&lookup->worker);
    return is_sound;
}

bool config_merge_text(const char *name, const char *content, config_merger *merge, void *target,
                       struct error *why)
{
    struct yaml_file file;
    if (!yaml_file_parse(&file, name, text_of(content), why))
        return false;
    merge(target, &file);
    return yaml_file_close(&file);
}

void config_merge_defaults(const char *content, config_merger *merge, void *target)
{
    struct yaml_file file;
    struct error why;
    if (!yaml_file_parse_built_in(&file, content, &why))
        abort();
    merge(target, &file);
    if (!yaml_file_close(&file))
        abort();
}
