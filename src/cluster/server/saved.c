#include "cluster/server/saved.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"

#define FORMAT 1
#define MOST_PANELS 500
#define MOST_FILE_BYTES (1 * MIB)
#define LOCK_TIMEOUT_NS (5 * NS_PER_SECOND)
#define LOCK_RETRY_NS (5 * NS_PER_MS)

struct saved {
    json_t *content;   /* NULL if there is no file, or a problem */
    char revision[24]; /* from the bytes, so that a change by hand counts too */
    struct error problem;
};

char *saved_default_folder(void)
{
    const char *xdg = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (xdg && *xdg == '/')
        return alloc_format("%s/jobvitals/dashboards", xdg);
    return home && *home == '/' ? alloc_format("%s/.local/share/jobvitals/dashboards", home) : NULL;
}

/* A key need not be in the library: it may be from another user's panels.yaml, or a later release.
 */
static bool check_panels(const json_t *panels, struct error *why)
{
    if (!json_is_array(panels) || json_array_size(panels) > MOST_PANELS)
        return error_set(why, "\"panels\" must be a list of at most %d keys", MOST_PANELS);
    for (size_t i = 0; i < json_array_size(panels); i++) {
        const json_t *key = json_array_get(panels, i);
        if (!json_string_length(key))
            return error_set(why, "item %zu of \"panels\" is no key", i + 1);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (json_equal(key, json_array_get(panels, earlier)))
                return error_set(why, "\"panels\" has \"%.80s\" twice", json_string_value(key));
    }
    return true;
}

static void parse(struct saved *out, struct text bytes, const char *path)
{
    const Bytef *start = (const Bytef *)bytes.start;
    snprintf(out->revision, sizeof out->revision, "%08lx%08lx", crc32(0, start, (uInt)bytes.length),
             adler32(1, start, (uInt)bytes.length));
    text_skip_byte_order_mark(&bytes);
    json_error_t syntax;
    json_t *content = json_loadb(bytes.start, bytes.length, JSON_REJECT_DUPLICATES, &syntax);
    double format = json_number_at(content, "format");
    struct error damage;
    if (!content)
        error_set(&damage, "line %d: %s", syntax.line, syntax.text);
    else if (format != FORMAT)
        error_set(&damage, "it has no \"format\" that is known");
    else if (check_panels(json_object_get(content, "panels"), &damage))
        out->content = json_incref(content);
    if (format > FORMAT)
        error_set(&out->problem, "%s has format %g, from a newer jobvitals, and is left as it is",
                  path, format);
    else if (!out->content)
        error_set(&out->problem, "%s is damaged (%s); mend or remove it to save again", path,
                  damage.text);
    json_decref(content);
}

static struct saved load(const struct saved_place *place)
{
    struct saved out = {.revision = "default"};
    if (!place->folder) {
        error_set(&out.problem, "there is no home folder to save in; start with --dashboards DIR");
        return out;
    }
    char *path = alloc_format("%s/%s.json", place->folder, place->name);
    struct buffer bytes = {0};
    struct stat status;
    if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > MOST_FILE_BYTES))
        error_set(&out.problem, "%s is not a file of at most 1 MiB", path);
    else if (file_read(&bytes, "%s", path))
        parse(&out, buffer_text(&bytes), path);
    else if (errno != ENOENT)
        error_system(&out.problem, "cannot read %s", path);
    buffer_free(&bytes);
    free(path);
    return out;
}

json_t *saved_read(const struct saved_place *place)
{
    struct saved saved = load(place);
    json_t *defaults = json_array();
    EACH (key, *place->default_keys)
        json_array_append_new(defaults, json_printable(*key));
    json_t *panels = saved.content ? json_object_get(saved.content, "panels") : defaults;
    json_t *out = json_pack("{s:O, s:s, s:o, s:o}", "panels", panels, "revision", saved.revision,
                            "default_panels", defaults, "problem",
                            json_printable(*saved.problem.text ? saved.problem.text : NULL));
    json_decref(saved.content);
    return out;
}

/* In a shared folder, the file may be another user's. Only NFS wants it open for writing. */
static int open_lock(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (fd >= 0 || errno != EACCES)
        return fd;
    return open(path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
}

/* flock holds between threads too, as each opens the file anew. -1 on failure. */
static int lock_folder(const char *folder, struct error *why)
{
    char *path = alloc_format("%s/lock", folder);
    int fd = file_make_directories(folder) ? open_lock(path) : -1;
    if (fd < 0)
        error_system(why, "cannot write in %s", folder);
    int64_t deadline_ns = clock_now_ns() + LOCK_TIMEOUT_NS;
    while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || clock_now_ns() > deadline_ns) {
            error_system(why, "cannot lock %s", path);
            file_close(&fd);
        }
        clock_sleep_ns(LOCK_RETRY_NS);
    }
    free(path);
    return fd;
}

/* Members that this release does not know are kept. */
static bool store(const struct saved_place *place, json_t *before, json_t *panels,
                  struct error *why)
{
    json_t *content = before ? json_copy(before) : json_pack("{s:i}", "format", FORMAT);
    json_object_set(content, "panels", panels);
    char *text = json_dumps(content, JSON_INDENT(2)), *lines = alloc_format("%s\n", text);
    char *path = alloc_format("%s/%s.json", place->folder, place->name);
    bool is_done = file_replace_durably(path, text_of(lines), why);
    free(path);
    free(lines);
    free(text);
    json_decref(content);
    return is_done;
}

static enum http_status write_unless_changed(const struct saved_place *place, const json_t *edit,
                                             struct error *why)
{
    struct saved saved = load(place);
    enum http_status status = HTTP_CONFLICT;
    if (*saved.problem.text)
        *why = saved.problem;
    else if (strcmp(saved.revision, json_string_at(edit, "revision")) != 0)
        error_set(why, "the dashboard was saved by someone else after you began to edit it");
    else
        status = store(place, saved.content, json_object_get(edit, "panels"), why) ? HTTP_OK
                                                                                   : HTTP_FAILURE;
    json_decref(saved.content);
    return status;
}

void saved_write(const struct saved_place *place, const json_t *edit, struct reply *reply)
{
    struct error why;
    if (!json_string_at(edit, "revision")) {
        reply_with_error(reply, HTTP_BAD_REQUEST, "give the \"revision\" that the edit began from");
        return;
    }
    if (!check_panels(json_object_get(edit, "panels"), &why)) {
        reply_with_error(reply, HTTP_BAD_REQUEST, "%s", why.text);
        return;
    }
    int lock = place->folder ? lock_folder(place->folder, &why) : -1;
    enum http_status status =
        place->folder && lock < 0 ? HTTP_FAILURE : write_unless_changed(place, edit, &why);
    json_t *out = saved_read(place);
    file_close(&lock);
    if (status != HTTP_OK)
        json_object_set_new(out, "error", json_printable(why.text));
    reply_with_json(reply, status, out);
}
