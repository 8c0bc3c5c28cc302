#include "nodes/other_nodes.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/abstract_socket.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "nodes/relay.h"
#include "recording/reasons.h"
#include "sampler/side_process.h"
#include "scheduler/context.h"

#define READ_BYTES 4096

bool other_nodes_are_wanted(const struct job_context *job)
{
    const struct scheduled_job *scheduled = &job->scheduled;
    return scheduled->scheduler && scheduled->scheduler->plan_node_steps && *scheduled->node &&
           !job->in_step && (scheduled->request.nodes > 1 || job->has_components) &&
           !text_list_has(text_of("off no false 0"), ' ',
                          job_variable(environ, "JOBVITALS_OTHER_NODES"));
}

/* Debian has mpirun.openmpi and mpiexec.hydra. */
bool other_nodes_are_used_by(const char *command)
{
    static const char *const of_mpi[] = {"mpirun", "mpiexec", "orterun", "prterun", NULL};
    return scheduler_of_launcher(command) ||
           text_is_among((struct text){command, strcspn(command, ".")}, of_mpi);
}

bool other_nodes_claim(const struct job_context *job)
{
    struct sockaddr_un address;
    char name[sizeof address.sun_path];
    snprintf(name, sizeof name, "jobvitals/nodes/%u/%.20s/%.20s", getuid(), job->cluster,
             job->scheduled.id);
    socklen_t size = abstract_socket_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(fd, (struct sockaddr *)&address, size) != 0)
        file_close(&fd);
    return fd >= 0;
}

void other_nodes_open(struct other_nodes *nodes, struct job_target *job)
{
    *nodes = (struct other_nodes){0};
    if (other_nodes_are_wanted(&job->context))
        other_nodes_open_relay(nodes, job);
}

/* Without a cgroup, a monitor on another node could not find the job's tasks. */
bool other_nodes_open_relay(struct other_nodes *nodes, struct job_target *job)
{
    struct cgroup group = {0};
    bool has_group = scheduler_locate_job("", getpid(), &job->context.scheduled, &group);
    cgroup_free(&group);
    pid_t relay = has_group ? side_process_fork(&nodes->fd) : -1;
    if (relay == 0) {
        side_process_isolate("jv-nodes", nodes->fd);
        setsid();
        relay_run(nodes->fd, job->context.scheduled.scheduler);
    }
    if (relay > 0)
        *ARRAY_ADD(job->monitor.excluded) = job->monitor.relay = nodes->relay = relay;
    return has_group;
}

/* The relay may be stuck in a file system. It then misses the message. */
void other_nodes_send(const struct other_nodes *nodes, json_t *message)
{
    char *text = json_dumps(message, JSON_COMPACT),
         *line = alloc_format("%s\n", text ? text : "{}");
    send(nodes->fd, line, strlen(line), MSG_NOSIGNAL | MSG_DONTWAIT);
    json_decref(message);
    free(text);
    free(line);
}

void other_nodes_start(struct other_nodes *nodes, const char *first_path, json_t *request)
{
    nodes->has_started = true;
    send(nodes->fd, first_path, strlen(first_path) + 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    other_nodes_send(nodes, request);
}

static void note_trouble(struct snapshot *snapshot, const char *text)
{
    struct reason reason = *text ? REASON_WITH(NODES_NOT_RECORDED, text) : REASON(NONE);
    reasons_set(snapshot_edit_meta(snapshot), REASONS_UNAVAILABLE, "nodes", reason);
}

/* False if there is nothing to read. */
static bool take_news(struct other_nodes *nodes, struct snapshot *snapshot)
{
    struct buffer *news = &nodes->news;
    ssize_t count = recv(nodes->fd, buffer_reserve(news, READ_BYTES), READ_BYTES, MSG_DONTWAIT);
    if (count <= 0)
        return false;
    buffer_resize(news, news->length + (size_t)count);
    for (size_t length; (length = strlen(news->bytes)) < news->length;) {
        if (*news->bytes == RELAY_FILE)
            *ARRAY_ADD(nodes->files) = alloc_string(news->bytes + 1);
        else
            note_trouble(snapshot, news->bytes + 1);
        buffer_drop_front(news, length + 1);
    }
    return true;
}

void other_nodes_follow(struct other_nodes *nodes, struct snapshot *snapshot)
{
    if (!nodes->has_started)
        return;
    for (; nodes->marks_sent < snapshot->marks.count; nodes->marks_sent++)
        other_nodes_send(nodes,
                         json_pack("{s:o}", "mark",
                                   json_printable(snapshot->marks.items[nodes->marks_sent].name)));
    take_news(nodes, snapshot);
}

void other_nodes_finish(struct other_nodes *nodes, struct snapshot *snapshot, const json_t *end)
{
    if (!nodes->relay)
        return;
    if (nodes->has_started)
        other_nodes_send(nodes, json_pack("{s:o}", "end", json_deep_copy(end)));
    shutdown(nodes->fd, SHUT_WR);
    int64_t deadline_ns = clock_now_ns() + RELAY_LONGEST_END_S * NS_PER_SECOND;
    while (nodes->has_started && descriptors_await(nodes->fd, POLLIN, deadline_ns) &&
           take_news(nodes, snapshot))
        continue;
    file_close(&nodes->fd);
    side_process_await(nodes->relay, SIGKILL);
}

void other_nodes_free(struct other_nodes *nodes)
{
    buffer_free(&nodes->news);
    string_list_free(&nodes->files);
}
