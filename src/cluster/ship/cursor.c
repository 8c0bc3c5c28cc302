/* The file has a line with its format and the target, then for each recording a line with 1 if it
 * is whole, the two numbers of its position, and its name. */
#include "cluster/ship/cursor.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/hash_table.h"

#define HEADING "jobvitals cursor 1 "

static struct upload *find(const struct cursor *cursor, const char *name)
{
    struct upload *upload;
    HASH_FIND_STR(cursor->uploads, name, upload);
    return upload;
}

static void add(struct cursor *cursor, const char *name, struct progress sent)
{
    if (find(cursor, name))
        return;
    struct upload *upload = alloc_zeroed(1, sizeof *upload);
    upload->name = alloc_string(name);
    upload->sent = sent;
    HASH_ADD_KEYPTR(hh, cursor->uploads, upload->name, strlen(name), upload);
}

static void destroy(struct upload *upload)
{
    row_source_close(upload->source);
    free(upload->name);
    free(upload);
}

static void load_line(struct cursor *cursor, struct text line)
{
    struct row_position position;
    int64_t is_whole;
    if (!text_integer(&line, &is_whole) || !text_integer(&line, &position.second) ||
        !text_integer(&line, &position.stacks_offset) || !text_skip_prefix(&line, " "))
        return;
    char *name = alloc_format("%.*s", (int)line.length, line.start);
    add(cursor, name, (struct progress){position, is_whole == 1});
    free(name);
}

void cursor_load(struct cursor *cursor, const char *folder, const char *target)
{
    *cursor = (struct cursor){.folder = alloc_string(folder), .target = alloc_string(target)};
    pthread_mutex_init(&cursor->lock, NULL);
    file_remove_drafts(folder, CURSOR_FILE);
    struct buffer content = {0};
    file_read(&content, "%s/" CURSOR_FILE, folder);
    struct text rest = buffer_text(&content), line;
    if (text_split(&rest, '\n', &line) && text_skip_prefix(&line, HEADING) &&
        text_equals(line, target))
        while (text_split(&rest, '\n', &line))
            load_line(cursor, line);
    buffer_free(&content);
}

bool cursor_save(const struct cursor *cursor, struct error *why)
{
    struct buffer content = {0};
    buffer_printf(&content, HEADING "%s\n", cursor->target);
    EACH_UPLOAD (upload, cursor) {
        const struct progress *sent = &upload->sent;
        if ((sent->is_whole || sent->position.second > 0) && !strchr(upload->name, '\n'))
            buffer_printf(&content, "%d %" PRId64 " %" PRId64 " %s\n", sent->is_whole,
                          sent->is_whole ? 0 : sent->position.second, sent->position.stacks_offset,
                          upload->name);
    }
    char *path = alloc_format("%s/" CURSOR_FILE, cursor->folder);
    bool is_saved = file_replace(path, buffer_text(&content), why);
    free(path);
    buffer_free(&content);
    return is_saved;
}

/* An agent's names end in their time. The oldest go first, since they are the first to be pruned.
 */
static int compare_ages(const struct upload *left, const struct upload *right)
{
    const char *a = strrchr(left->name, '-'), *b = strrchr(right->name, '-');
    return strcmp(a ? a : "", b ? b : "");
}

/* An empty listing may be a file system's failure, so each absence is checked. */
static bool is_gone(const struct cursor *cursor, const char *name, string_list listed)
{
    if (listed.count &&
        bsearch(&name, listed.items, listed.count, sizeof *listed.items, file_compare_names))
        return false;
    return !file_exists("%s/%s", cursor->folder, name) && errno == ENOENT;
}

void cursor_refresh(struct cursor *cursor)
{
    string_list listed = file_list("*.jvr", "%s", cursor->folder);
    struct upload *upload, *next;
    HASH_ITER (hh, cursor->uploads, upload, next) {
        if (!is_gone(cursor, upload->name, listed))
            continue;
        pthread_mutex_lock(&cursor->lock);
        HASH_DEL(cursor->uploads, upload); // NOLINT(clang-analyzer-unix.Malloc)
        pthread_mutex_unlock(&cursor->lock);
        destroy(upload);
    }
    pthread_mutex_lock(&cursor->lock);
    EACH (name, listed)
        add(cursor, *name, (struct progress){ROW_POSITION_START, false});
    HASH_SORT(cursor->uploads, compare_ages);
    pthread_mutex_unlock(&cursor->lock);
    string_list_free(&listed);
}

void cursor_confirm(struct cursor *cursor, struct upload *upload, struct progress sent)
{
    pthread_mutex_lock(&cursor->lock);
    upload->sent = sent;
    pthread_mutex_unlock(&cursor->lock);
}

bool cursor_has_sent(struct cursor *cursor, const char *name)
{
    pthread_mutex_lock(&cursor->lock);
    const struct upload *upload = find(cursor, name);
    bool is_whole = upload && upload->sent.is_whole;
    pthread_mutex_unlock(&cursor->lock);
    return is_whole;
}

void cursor_hold(struct cursor *cursor, const char *name)
{
    pthread_mutex_lock(&cursor->lock);
    *ARRAY_ADD(cursor->held) = alloc_string(name);
    pthread_mutex_unlock(&cursor->lock);
}

void cursor_release(struct cursor *cursor, const char *name)
{
    pthread_mutex_lock(&cursor->lock);
    EACH (held, cursor->held) {
        if (strcmp(*held, name) == 0) {
            free(*held);
            *held = cursor->held.items[--cursor->held.count];
            break;
        }
    }
    pthread_mutex_unlock(&cursor->lock);
}

bool cursor_is_held(struct cursor *cursor, const char *name)
{
    pthread_mutex_lock(&cursor->lock);
    bool is_held = string_list_has(&cursor->held, name);
    pthread_mutex_unlock(&cursor->lock);
    return is_held;
}

void cursor_free(struct cursor *cursor)
{
    HASH_DRAIN (upload, cursor->uploads)
        destroy(upload);
    string_list_free(&cursor->held);
    pthread_mutex_destroy(&cursor->lock);
    free(cursor->folder);
    free(cursor->target);
}
