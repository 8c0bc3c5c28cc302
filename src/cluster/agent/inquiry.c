#include "cluster/agent/inquiry.h"

#include <inttypes.h>
#include <pwd.h>
#include <string.h>

#include "base/file.h"

#define MAX_PROCESSES 16
#define MAX_VARIABLES 256
#define MAX_VARIABLE_BYTES 4096
#define PASSWD_BYTES 16384

static void take_variables(struct inquiry *inquiry, struct text entries)
{
    string_list_free(&inquiry->variables);
    for (struct text entry;
         inquiry->variables.count < MAX_VARIABLES && text_split(&entries, '\0', &entry);) {
        struct text name = entry;
        if (entry.length > MAX_VARIABLE_BYTES ||
            (!text_skip_prefix(&name, "SLURM_") &&
             !text_skip_prefix(&name, "CUDA_VISIBLE_DEVICES=")))
            continue;
        inquiry->found_slurm |= text_skip_prefix(&name, "JOB_ID=");
        *ARRAY_ADD(inquiry->variables) = alloc_string(entry.start);
    }
    *ARRAY_ADD(inquiry->variables) = NULL;
}

static char *name_user(int64_t uid)
{
    struct passwd entry, *found = NULL;
    char strings[PASSWD_BYTES];
    getpwuid_r((uid_t)uid, &entry, strings, sizeof strings, &found);
    return found ? alloc_string(entry.pw_name) : alloc_format("%" PRId64, uid);
}

/* The process that keeps Slurm's extern step open is root's, whoever the job's user is. */
static void inquire(void *state)
{
    struct inquiry *inquiry = state;
    struct buffer content = {0};
    for (size_t i = 0; i < inquiry->pids.count && i < MAX_PROCESSES && !inquiry->found_slurm; i++) {
        pid_t pid = inquiry->pids.items[i];
        if (inquiry->uid <= 0 && file_read(&content, "%s/proc/%d/status", inquiry->root, pid))
            text_keyed_integer(buffer_text(&content), "Uid", &inquiry->uid);
        if (file_read(&content, "%s/proc/%d/environ", inquiry->root, pid))
            take_variables(inquiry, buffer_text(&content));
    }
    buffer_free(&content);
    inquiry->user = inquiry->uid >= 0 ? name_user(inquiry->uid) : NULL;
    worker_lock(&inquiry->worker);
    inquiry->is_done = true;
    worker_unlock_and_wake(&inquiry->worker);
}

static void destroy(void *state)
{
    struct inquiry *inquiry = state;
    string_list_free(&inquiry->variables);
    free(inquiry->pids.items);
    free(inquiry->user);
    free(inquiry);
}

struct inquiry *inquiry_start(const char *root, pid_list pids)
{
    struct inquiry *inquiry = alloc_zeroed(1, sizeof *inquiry);
    *inquiry = (struct inquiry){.root = root, .pids = pids, .uid = -1};
    if (!worker_start(&inquiry->worker, inquire, destroy, inquiry))
        inquiry->is_done = true;
    return inquiry;
}

bool inquiry_wait(struct inquiry *inquiry, int64_t deadline_ns)
{
    worker_lock(&inquiry->worker);
    bool is_done = worker_await(&inquiry->worker, &inquiry->is_done, deadline_ns);
    worker_unlock(&inquiry->worker);
    return is_done;
}

void inquiry_release(struct inquiry *inquiry)
{
    if (inquiry)
        worker_release(&inquiry->worker);
}
