/* How `jobvitals mark` reaches the monitors of the job that it runs in.
 *
 * Each monitor has an abstract Unix socket whose name says whom it records, so the job's
 * environment and descriptors stay as they are. */
#pragma once

#include <sys/un.h>

#include "base/error.h"
#include "collect/job_target.h"
#include "recording/snapshot.h"

struct mark_request {
    char name[MARK_MAX_BYTES + 1];
    struct sockaddr_un sender;
    unsigned sender_size;
};

/* A descriptor to poll, or -1. */
int marks_listen(const struct job_target *job);
/* False if nothing came from our own user. */
bool marks_receive(int fd, struct mark_request *out);
/* Lets the sender go on. */
void marks_answer(int fd, const struct mark_request *request, bool is_taken);

/* Returns once each monitor has taken a sample. */
bool marks_send(const char *name, struct error *why);
