#include "sampler/job_identity.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "scheduler/context.h"
#include "scheduler/plain.h"

/* A directory service can be slow or dead, and its modules would stay in the monitor's memory. So a
 * user who is not in /etc/passwd is named as our variables name them, or else by number. */
static json_t *name_user(const struct job_context *context, int64_t uid)
{
    struct passwd entry, *found = NULL;
    char strings[4096];
    FILE *file = fopen("/etc/passwd", "re");
    while (file && fgetpwent_r(file, &entry, strings, sizeof strings, &found) == 0 &&
           entry.pw_uid != uid)
        continue;
    if (file)
        fclose(file);
    if (found)
        return json_printable(entry.pw_name);
    const char *names[] = {context->user, job_variable(environ, "USER"),
                           job_variable(environ, "LOGNAME")};
    for (size_t i = 0; uid == getuid() && i < COUNT_OF(names); i++)
        if (*names[i])
            return json_printable(names[i]);
    return json_sprintf("%" PRId64, uid);
}

/* Whether a `jobvitals run` above this process records it too. */
static bool is_within_run(pid_t pid)
{
    struct proc_stat stat;
    for (int depth = 0; depth < PROC_MAX_DEPTH && proc_stat_read("", pid, &stat); depth++) {
        if (depth && strcmp(stat.name, "jobvitals") == 0)
            return true;
        pid = stat.parent;
    }
    return false;
}

json_t *job_identity_describe(const struct job_target *job)
{
    bool is_run = job->mode == JOB_SUPERVISED;
    char id[JOB_ID_SIZE] = "";
    pid_t top = is_run ? job->monitor.pid : job->root;
    bool is_scheduled = job->context.scheduled.scheduler;
    if (!is_scheduled && proc_is_ours())
        plain_job_id("", top, is_run, id);
    int64_t uid = job->mode == JOB_ATTACHED ? proc_read_status("", job->root, "Uid") : getuid();
    return json_pack("{s:s*, s:o*, s:o*, s:o*}", "tree", *id ? id : NULL, "within_run",
                     is_scheduled && is_within_run(top) ? json_true() : NULL, "uid",
                     uid < 0 ? NULL : json_integer(uid), "user",
                     uid < 0 ? NULL : name_user(&job->context, uid));
}
