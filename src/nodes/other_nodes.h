/* What a monitor in a job's script does to have the job's other nodes recorded too. It sends each
 * of them JSON objects, one a line: what to record, then {"mark": NAME} for each phase or a
 * notebook's
 * {"cell_start": CELL} and {"cell_end": CELL}, and at last {"end": END_RECORD}. */
#pragma once

#include "collect/job_target.h"
#include "recording/snapshot.h"

/* With zero, the functions after other_nodes_open do nothing. */
struct other_nodes {
    pid_t relay;
    int fd;
    bool has_started;
    size_t marks_sent;
    struct buffer news; /* the relay's unfinished message */
    string_list files;  /* their recordings, once they have finished */
};

/* Whether this is the script of a job with other nodes, and the user has not turned them off. */
bool other_nodes_are_wanted(const struct job_context *job);
/* Whether a command of this name starts tasks on them. */
bool other_nodes_are_used_by(const char *command);
/* Of the commands that a script runs side by side, only one has the other nodes recorded. True if
 * that is this process, from now until it exits. */
bool other_nodes_claim(const struct job_context *job);

/* Forks the relay if they are wanted, and the job has a cgroup. Call before any thread exists. */
void other_nodes_open(struct other_nodes *nodes, struct job_target *job);
/* The same for a user who has asked for them, even in a step. False if the job has no cgroup. */
bool other_nodes_open_relay(struct other_nodes *nodes, struct job_target *job);
/* `first_path` is this node's recording. It takes over the request. */
void other_nodes_start(struct other_nodes *nodes, const char *first_path, json_t *request);
/* Takes over the message. */
void other_nodes_send(const struct other_nodes *nodes, json_t *message);
/* For each sample: passes on its marks, and notes in it which nodes are not recorded. */
void other_nodes_follow(struct other_nodes *nodes, struct snapshot *snapshot);
/* After the last sample: gives them this end record, and waits for their files. */
void other_nodes_finish(struct other_nodes *nodes, struct snapshot *snapshot, const json_t *end);
void other_nodes_free(struct other_nodes *nodes);
