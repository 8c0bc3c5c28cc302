/* Jobs of plain processes, which no scheduler started. Their ids come from /proc alone, so that a
 * job's own monitor and the node's agent give it the same id without talking to each other. */
#pragma once

#include <regex.h>

#include "kernel/proc_parse.h"

#define JOB_ID_SIZE 64

struct plain_job {
    char id[JOB_ID_SIZE];
    pid_t root;    /* the top of its tree */
    pid_t matched; /* its highest process that the pattern picks */
};

/* NAME-PID-START for the tree of this process or, if that is a `jobvitals run`, run-PID-START for
 * its command. "" if the process is gone. */
void plain_job_id(const char *root, pid_t pid, bool is_run, char id[JOB_ID_SIZE]);
bool plain_job_matches(const regex_t *pattern, const struct proc_stat *stat);
/* Finds the highest of a process and its ancestors whose name the pattern picks. That is the job's
 * root, unless `jobvitals run` has started a command around it. False if there is none. */
bool plain_job_find(const char *root, const regex_t *pattern, pid_t pid, struct plain_job *out);
/* Replaces whatever a file's name should not hold. */
void job_id_make_safe(char *id);
