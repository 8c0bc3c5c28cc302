/* Whose a job is, by the users that its recordings name. */
#pragma once

#include "job/job.h"

typedef ARRAY(const char *) job_user_list;

/* There are several if the jobs of different users got the same id. The caller frees the items. */
job_user_list job_users(const struct job *job);
/* NULL unless it has exactly one user. */
const char *job_owner(const struct job *job);
