#include "kernel/cgroup.h"

#include <dirent.h>
#include <string.h>

#include "base/file.h"

static const char *const v1_controller[CGROUP_HIERARCHIES] = {
    [CGROUP_CPUACCT] = "cpuacct", [CGROUP_MEMORY] = "memory", [CGROUP_FREEZER] = "freezer",
    [CGROUP_CPUSET] = "cpuset",   [CGROUP_CPU] = "cpu",
};

/* Lines are "id:controllers:path", with no controllers for v2. */
static char *find_membership(struct text lines, enum cgroup_hierarchy hierarchy)
{
    const char *controller = v1_controller[hierarchy];
    for (struct text line, id, controllers; text_split(&lines, '\n', &line);) {
        if (!text_split(&line, ':', &id) || !text_split(&line, ':', &controllers))
            continue;
        if (controller ? text_list_has(controllers, ',', controller) : controllers.length == 0)
            return alloc_format("%.*s", (int)line.length, line.start);
    }
    return NULL;
}

bool cgroup_mount_serves(const struct mount_entry *mount, enum cgroup_hierarchy hierarchy)
{
    if (hierarchy == CGROUP_UNIFIED)
        return text_equals(mount->type, "cgroup2");
    return text_equals(mount->type, "cgroup") &&
           text_list_has(mount->options, ',', v1_controller[hierarchy]);
}

static void locate_in(const char *root, struct text memberships, struct cgroup *out)
{
    *out = (struct cgroup){0};
    char *membership[CGROUP_HIERARCHIES];
    for (int i = 0; i < CGROUP_HIERARCHIES; i++)
        membership[i] = find_membership(memberships, i);

    struct buffer table = {0};
    file_read(&table, "%s/proc/self/mountinfo", root);
    struct text lines = buffer_text(&table);
    for (struct mount_entry mount; mounts_next(&lines, &mount);) {
        for (int i = 0; i < CGROUP_HIERARCHIES; i++) {
            if (!membership[i] || !cgroup_mount_serves(&mount, i))
                continue;
            /* A path outside our cgroup namespace starts with "/..". */
            const char *below = mounts_path_below(membership[i], mount.root);
            if (!below || mounts_path_below(below, "/.."))
                continue;
            free(out->in[i].path);
            out->in[i].path = alloc_format("%s%s%s", root, mount.point, below);
            out->in[i].mount_length = strlen(root) + strlen(mount.point);
        }
    }
    for (int i = 0; i < CGROUP_HIERARCHIES; i++)
        free(membership[i]);
    buffer_free(&table);
}

void cgroup_place_update(struct cgroup_place *place, const char *root, pid_t pid)
{
    struct buffer content = {0};
    if (file_read_piece(&content, "%s/proc/%d/cgroup", root, pid) && content.length &&
        (!place->memberships || strcmp(place->memberships, content.bytes) != 0)) {
        cgroup_place_free(place);
        place->memberships = alloc_string(content.bytes);
        locate_in(root, buffer_text(&content), &place->group);
    }
    buffer_free(&content);
}

struct cgroup_place cgroup_place_copy(const struct cgroup_place *place)
{
    return (struct cgroup_place){cgroup_copy(&place->group),
                                 place->memberships ? alloc_string(place->memberships) : NULL};
}

void cgroup_place_free(struct cgroup_place *place)
{
    cgroup_free(&place->group);
    free(place->memberships);
    place->memberships = NULL;
}

void cgroup_locate(const char *root, pid_t pid, struct cgroup *out)
{
    struct cgroup_place place = {0};
    cgroup_place_update(&place, root, pid);
    *out = place.group;
    free(place.memberships);
}

struct cgroup cgroup_copy(const struct cgroup *cgroup)
{
    struct cgroup copy = *cgroup;
    for (int i = 0; i < CGROUP_HIERARCHIES; i++)
        copy.in[i].path = copy.in[i].path ? alloc_string(copy.in[i].path) : NULL;
    return copy;
}

bool cgroup_exists(const struct cgroup *cgroup)
{
    for (int i = 0; i < CGROUP_HIERARCHIES; i++)
        if (cgroup->in[i].path && !file_exists("%s", cgroup->in[i].path))
            return false;
    return true;
}

void cgroup_forget(struct cgroup *cgroup, enum cgroup_hierarchy hierarchy)
{
    free(cgroup->in[hierarchy].path);
    cgroup->in[hierarchy].path = NULL;
}

size_t cgroup_parent_length(const struct cgroup_directory *directory, size_t length)
{
    if (length <= directory->mount_length)
        return 0;
    const char *slash = memrchr(directory->path, '/', length);
    return slash ? (size_t)(slash - directory->path) : 0;
}

// NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds it
string_list cgroup_list_children(const char *path)
{
    string_list children = {0};
    DIR *directory = opendir(path);
    if (!directory)
        return children;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
            *ARRAY_ADD(children) = alloc_format("%s/%s", path, entry->d_name);
    closedir(directory);
    return children;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the cgroups, whose paths have a limit
bool cgroup_list_processes(const char *path, size_t limit, pid_list *out)
{
    struct buffer content = {0};
    bool listed = file_read(&content, "%s/cgroup.procs", path);
    proc_add_pids(&content, out);
    buffer_free(&content);
    if (!listed || out->count > limit)
        return false;

    /* A step that ends meanwhile is no failure. */
    string_list children = cgroup_list_children(path);
    for (size_t i = 0; i < children.count && out->count <= limit; i++)
        cgroup_list_processes(children.items[i], limit, out);
    string_list_free(&children);
    return out->count <= limit;
}

/* On v1, schedulers track a job's processes with the freezer; other controllers are optional. */
const char *cgroup_listing_path(const struct cgroup *group)
{
    const char *path = group->in[CGROUP_FREEZER].path;
    for (int i = 0; !path && i < CGROUP_HIERARCHIES; i++)
        path = group->in[i].path;
    return path;
}

void cgroup_free(struct cgroup *cgroup)
{
    for (int i = 0; i < CGROUP_HIERARCHIES; i++)
        cgroup_forget(cgroup, i);
}
