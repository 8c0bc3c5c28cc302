#include "job/users.h"

#include <string.h>

#include "base/array.h"

/* A node on which the job started nothing has only a process of root's, a container can call its
 * user root, and a monitor that cannot look a user up gives a number. */
static bool is_stand_in(const char *user)
{
    return strcmp(user, "root") == 0 || !user[strspn(user, "0123456789")];
}

/* Returns whether the attempt names any. */
static bool add_users(job_user_list *users, const struct job_attempt *attempt, bool takes_stand_ins)
{
    bool has_user = false;
    EACH (part, attempt->parts) {
        EACH (monitor, (*part)->monitors) {
            const char *user = job_monitor_file(*monitor)->identity.user;
            if (!user || (is_stand_in(user) && !takes_stand_ins))
                continue;
            if (!ARRAY_FIND(listed, *users, strcmp(*listed, user) == 0))
                *ARRAY_ADD(*users) = user;
            has_user = true;
        }
    }
    return has_user;
}

job_user_list job_users(const struct job *job)
{
    job_user_list users = {0};
    EACH (attempt, job->attempts)
        if (!add_users(&users, attempt, false))
            add_users(&users, attempt, true);
    return users;
}

const char *job_owner(const struct job *job)
{
    job_user_list users = job_users(job);
    const char *owner = users.count == 1 ? users.items[0] : NULL;
    free(users.items);
    return owner;
}
