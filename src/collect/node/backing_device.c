#include "collect/node/backing_device.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/alloc.h"
#include "base/file.h"
#include "kernel/mounts.h"

static char *name_of(const char *root, dev_t device)
{
    struct buffer content = {0};
    char *found = NULL;
    file_read(&content, "%s/proc/diskstats", root);
    struct text lines = buffer_text(&content);
    for (struct text line; !found && text_split(&lines, '\n', &line);) {
        int64_t major_number, minor_number;
        if (text_integer(&line, &major_number) && text_integer(&line, &minor_number) &&
            major_number == major(device) && minor_number == minor(device)) {
            struct text name = text_word(&line);
            found = alloc_format("%.*s", (int)name.length, name.start);
        }
    }
    buffer_free(&content);
    return found;
}

/* Btrfs gives its files a device number of their own; the mount names the real device. */
static char *name_from_mount(const char *root, const char *path, struct error *why)
{
    struct buffer content = {0};
    struct mount_entry mount, deepest = {.type = text_of("an unknown file system")};
    file_read(&content, "%s/proc/self/mountinfo", root);
    for (struct text lines = buffer_text(&content); mounts_next(&lines, &mount);)
        if (mounts_path_below(path, mount.point) && strlen(mount.point) >= strlen(deepest.point))
            deepest = mount;
    struct stat source;
    char *found = NULL;
    if (deepest.source[0] == '/' && stat(deepest.source, &source) == 0 && S_ISBLK(source.st_mode))
        found = name_of(root, source.st_rdev);
    if (!found)
        error_set(why, "%s is on %.*s, which has no local disk", path, (int)deepest.type.length,
                  deepest.type.start);
    buffer_free(&content);
    return found;
}

char *backing_device_of(const char *root, const char *directory, struct error *why)
{
    char path[PATH_MAX];
    struct stat status;
    if (!realpath(directory, path) || stat(path, &status) != 0) {
        error_system(why, "cannot find %s", directory);
        return NULL;
    }
    char *found = name_of(root, status.st_dev);
    return found ? found : name_from_mount(root, path, why);
}
