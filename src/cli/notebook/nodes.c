#include "cli/notebook/nodes.h"

#include <unistd.h>

#include "recording/claim.h"
#include "recording/node_files.h"
#include "scheduler/node_steps.h"

static bool ask_nothing(const char *const *words, struct buffer *reply)
{
    (void)words;
    (void)reply;
    return false;
}

/* A new object, as from notebook_nodes_start. */
static json_t *name_recordings(const struct scheduled_job *job, const char *first_path)
{
    json_t *paths = json_object();
    struct node_plan plan = {0};
    struct error why;
    if (job->scheduler && job->scheduler->plan_node_steps)
        job->scheduler->plan_node_steps(environ, ask_nothing, &plan, &why);
    EACH (step, plan.steps) {
        EACH (node, step->nodes) {
            char *stem = node_files_stem(first_path, *node, step->component);
            json_object_set_new(paths, *node, json_sprintf("%s" CLAIM_EXTENSION, stem));
            free(stem);
        }
        string_list_free(&step->words);
        string_list_free(&step->nodes);
    }
    free(plan.steps.items);
    string_list_free(&plan.variables);
    return paths;
}

void notebook_nodes_open(struct recorder *recorder)
{
    struct job_target *job = &recorder->engine.setup.job;
    const struct scheduled_job *scheduled = &job->context.scheduled;
    json_t *paths = name_recordings(scheduled, recorder->output);
    if (!scheduled->scheduler || !scheduled->scheduler->plan_node_steps || !*scheduled->node)
        cli_warn("only this node is recorded, since the kernel does not run on a Slurm job's node");
    else if (json_object_size(paths) && !other_nodes_open_relay(&recorder->other_nodes, job))
        cli_warn("only this node is recorded, since the job has no cgroup");
    json_decref(paths);
}

json_t *notebook_nodes_start(struct recorder *recorder)
{
    struct engine *engine = &recorder->engine;
    if (!recorder->other_nodes.relay)
        return json_object();
    json_t *request = recorder_describe_for_nodes(recorder);
    json_object_del(request, "path"); /* a notebook is not noted in the history */
    json_object_set(request, "notebook_start_us",
                    json_object_get(sampler_snapshot(engine->sampler)->meta, "start_monotonic_us"));
    other_nodes_start(&recorder->other_nodes, engine->path, request);
    return name_recordings(&engine->setup.job.context.scheduled, engine->path);
}

/* The source stays here, since only this node's recording is private. */
void notebook_nodes_pass_edge(struct recorder *recorder, const json_t *cell, enum cell_edge edge)
{
    if (!recorder->other_nodes.has_started)
        return;
    json_t *told = json_deep_copy(cell);
    json_object_del(told, "source");
    json_object_del(told, "magics");
    other_nodes_send(&recorder->other_nodes,
                     json_pack("{s:o}", edge == EDGE_START ? "cell_start" : "cell_end", told));
}
