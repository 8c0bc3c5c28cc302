#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lease.h"

#define HALF_PAGE_BYTES 2048

/* Declares `path` in a function whose parameters end with `path_format, ...`. A path that is too
 * long is truncated to a length that the kernel still refuses. */
#define FORMAT_PATH(path)                                                                          \
    char path[PATH_MAX + 1];                                                                       \
    va_list arguments;                                                                             \
    va_start(arguments, path_format);                                                              \
    vsnprintf(path, sizeof path, path_format, arguments);                                          \
    va_end(arguments)

/* A read that gives less than `end_bytes`, and leaves room, has met the end. */
static bool read_from_start(int fd, struct buffer *out, size_t end_bytes)
{
    buffer_resize(out, 0);
    for (;;) {
        buffer_reserve(out, 2048);
        size_t room = out->capacity - out->length - 1;
        ssize_t count = pread(fd, out->bytes + out->length, room, (off_t)out->length);
        if (count < 0)
            return false;
        buffer_resize(out, out->length + (size_t)count);
        if ((size_t)count < end_bytes && (size_t)count < room)
            return true;
    }
}

bool file_reread(int fd, struct buffer *out)
{
    return read_from_start(fd, out, SIZE_MAX);
}

struct text file_reread_text(int fd, struct buffer *scratch)
{
    return fd >= 0 && file_reread(fd, scratch) ? buffer_text(scratch) : text_of("");
}

bool file_reread_table(int fd, struct buffer *out)
{
    return read_from_start(fd, out, 1);
}

/* The kernel ends a page early only if the next row does not fit. */
bool file_reread_short_rows(int fd, struct buffer *out)
{
    return read_from_start(fd, out, HALF_PAGE_BYTES);
}

static bool read_path(const char *path, struct buffer *out, bool (*reread)(int, struct buffer *))
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool done = fd >= 0 && reread(fd, out);
    file_close(&fd);
    return done;
}

static bool read_whole(const char *path, struct buffer *out)
{
    return read_path(path, out, file_reread_table);
}

bool file_read(struct buffer *out, const char *path_format, ...)
{
    FORMAT_PATH(path);
    return read_whole(path, out);
}

bool file_read_piece(struct buffer *out, const char *path_format, ...)
{
    FORMAT_PATH(path);
    return read_path(path, out, file_reread);
}

bool file_read_integer(int64_t *value, const char *path_format, ...)
{
    FORMAT_PATH(path);
    struct buffer content = {0};
    bool done = read_path(path, &content, file_reread);
    struct text text = buffer_text(&content);
    done = done && text_integer(&text, value);
    buffer_free(&content);
    return done;
}

bool file_read_keyed(int64_t *value, const char *key, const char *path_format, ...)
{
    FORMAT_PATH(path);
    struct buffer content = {0};
    bool done = read_whole(path, &content) && text_keyed_integer(buffer_text(&content), key, value);
    buffer_free(&content);
    return done;
}

char *file_read_line(const char *path_format, ...)
{
    FORMAT_PATH(path);
    struct buffer content = {0};
    char *line = NULL;
    if (read_path(path, &content, file_reread)) {
        size_t length = strcspn(content.bytes, "\n");
        while (length && isspace((unsigned char)content.bytes[length - 1]))
            length--;
        line = alloc_format("%.*s", (int)length, content.bytes);
    }
    buffer_free(&content);
    return line;
}

int file_compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static string_list list_matches(const char *pattern, const char *path, bool gives_paths)
{
    string_list names = {0};
    DIR *directory = opendir(path);
    if (!directory)
        return names;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD | FNM_EXTMATCH) == 0)
            *ARRAY_ADD(names) = gives_paths ? alloc_format("%s/%s", path, entry->d_name)
                                            : alloc_string(entry->d_name);
    closedir(directory);
    ARRAY_SORT(names, file_compare_names);
    errno = ENOENT; /* the cause, if nothing matched */
    return names;
}

string_list file_list(const char *pattern, const char *path_format, ...)
{
    FORMAT_PATH(path);
    return list_matches(pattern, path, false);
}

string_list file_list_paths(const char *pattern, const char *path_format, ...)
{
    FORMAT_PATH(path);
    return list_matches(pattern, path, true);
}

bool file_has_match(const char *pattern, const char *path_format, ...)
{
    FORMAT_PATH(path);
    string_list names = list_matches(pattern, path, false);
    bool has = names.count;
    string_list_free(&names);
    return has;
}

bool file_exists(const char *path_format, ...)
{
    FORMAT_PATH(path);
    return stat(path, &(struct stat){0}) == 0;
}

bool file_is_on_path(const char *name)
{
    const char *path = getenv("PATH");
    struct text folders = text_of(path ? path : "/bin:/usr/bin");
    for (struct text folder; text_split(&folders, ':', &folder);)
        if (file_exists("%.*s%s%s", (int)folder.length, folder.start, folder.length ? "/" : "",
                        name))
            return true;
    return false;
}

char *file_absolute_path(const char *path)
{
    char *here = *path == '/' ? alloc_string("") : getcwd(NULL, 0);
    if (!here)
        return alloc_string(path);
    char *whole = alloc_format("%s/%s", here, path);
    struct buffer name = {0};
    for (struct text rest = text_of(whole), part; text_split(&rest, '/', &part);)
        if (part.length && !text_equals(part, "."))
            buffer_printf(&name, "/%.*s", (int)part.length, part.start);
    free(whole);
    free(here);
    return name.length ? name.bytes : alloc_string("/");
}

int file_open(const char *path_format, ...)
{
    FORMAT_PATH(path);
    return open(path, O_RDONLY | O_CLOEXEC);
}

int file_open_regular(const char *path)
{
    /* Merely opening a device or a pipe can block, or do something. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return lease_open(AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

DIR *file_open_directory(const char *path_format, ...)
{
    FORMAT_PATH(path);
    return opendir(path);
}

bool file_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

bool file_write_setting(const char *setting, const char *path_format, ...)
{
    FORMAT_PATH(path);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool done = fd >= 0 && file_write_all(fd, setting, strlen(setting));
    file_close(&fd);
    return done;
}

static bool replace(const char *path, struct text content, bool syncs, struct error *why)
{
    char *draft = alloc_format("%s.%d.part", path, getpid());
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool done =
        fd >= 0 && file_write_all(fd, content.start, content.length) && (!syncs || fsync(fd) == 0);
    if (fd >= 0 && close(fd) != 0)
        done = false;
    done = done && rename(draft, path) == 0;
    if (!done) {
        error_system(why, "cannot write %s", path);
        if (fd >= 0)
            unlink(draft);
    }
    free(draft);
    return done;
}

bool file_replace(const char *path, struct text content, struct error *why)
{
    return replace(path, content, false, why);
}

bool file_replace_durably(const char *path, struct text content, struct error *why)
{
    return replace(path, content, true, why);
}

void file_remove_drafts(const char *folder, const char *name)
{
    char *pattern = alloc_format("%s.*.part", name);
    string_list drafts = file_list_paths(pattern, "%s", folder);
    EACH (path, drafts)
        unlink(*path);
    string_list_free(&drafts);
    free(pattern);
}

bool file_make_directories(const char *path)
{
    char *partial = alloc_format("%s/", path);
    bool done = true;
    for (char *slash = strchr(partial + 1, '/'); done && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        done = mkdir(partial, 0777) == 0 || errno == EEXIST;
        *slash = '/';
    }
    free(partial);
    return done;
}

void file_close(int *fd)
{
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}
