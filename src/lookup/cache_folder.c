#include "lookup/cache_folder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

#define UNUSED_S (30 * 86400)
#define FILE_MODE (S_IRUSR | S_IWUSR)

static char *path_of_folder(void)
{
    const char *xdg = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (xdg && *xdg == '/')
        return alloc_format("%s/jobvitals/indexes/", xdg);
    return home && *home == '/' ? alloc_format("%s/.cache/jobvitals/indexes/", home) : NULL;
}

/* sudo can leave root with a user's HOME, who could then not use the folders that root made. */
static void make_folders(char *path)
{
    bool may_make = true;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        struct stat status;
        *slash = '\0';
        if (stat(path, &status) == 0)
            may_make = geteuid() != 0 || status.st_uid == 0;
        else if (may_make)
            mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

/* Others could read our jobs in it, or plant jobs for us to show. */
static int close_unless_private(int fd, mode_t type)
{
    struct stat status;
    if (fd >= 0 && (fstat(fd, &status) != 0 || (status.st_mode & S_IFMT) != type ||
                    status.st_uid != geteuid() || status.st_mode & (S_IRWXG | S_IRWXO)))
        file_close(&fd);
    return fd;
}

static void delete_unused(int folder, const char *path)
{
    string_list names = file_list("*.index*", "%s", path);
    struct stat status;
    EACH (name, names)
        if (fstatat(folder, *name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            time(NULL) - status.st_mtime > UNUSED_S)
            unlinkat(folder, *name, 0);
    string_list_free(&names);
}

int cache_folder_open(void)
{
    char *path = path_of_folder();
    if (!path)
        return -1;
    make_folders(path);
    int folder = close_unless_private(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), S_IFDIR);
    if (folder >= 0)
        delete_unused(folder, path);
    free(path);
    return folder;
}

int cache_folder_open_file(int folder, const char *name)
{
    int flags = O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    int fd = close_unless_private(openat(folder, name, flags, FILE_MODE), S_IFREG);
    if (fd >= 0)
        futimens(fd, NULL);
    return fd;
}

int cache_folder_open_unnamed(void)
{
    const char *chosen = getenv("TMPDIR");
    char *path = alloc_format("%s/jobvitals-index-XXXXXX", chosen && *chosen ? chosen : "/tmp");
    int fd = mkostemp(path, O_APPEND | O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}
