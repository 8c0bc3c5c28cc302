#include "sampler/job_identity.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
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

json_t *job_identity_describe(const struct job_target *job)
{
    bool is_run = job->mode == JOB_SUPERVISED;
    char id[JOB_ID_SIZE] = "";
    if (!job->context.scheduled.scheduler && proc_is_ours())
        plain_job_id("", is_run ? job->monitor.pid : job->root, is_run, id);
    int64_t uid = job->mode == JOB_ATTACHED ? proc_read_status("", job->root, "Uid") : getuid();
    return json_pack("{s:s*, s:o*, s:o*}", "tree", *id ? id : NULL, "uid",
                     uid < 0 ? NULL : json_integer(uid), "user",
                     uid < 0 ? NULL : name_user(&job->context, uid));
}
