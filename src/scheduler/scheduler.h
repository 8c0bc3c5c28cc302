/* What differs between batch schedulers and container engines, behind one struct. Each is one file
 * here and one row of the table in scheduler.c. */
#pragma once

#include "base/path_watch.h"
#include "kernel/cgroup.h"
#include "scheduler/node_steps.h"
#include "scheduler/record.h"

#define SCHEDULER_ID_SIZE 48
#define SCHEDULER_GPUS_SIZE 256
/* The level that holds a whole job. Slurm's has the name that JUmPER gave it. */
#define LEVEL_OF_SLURM "slurm"
#define LEVEL_OF_OTHERS "job"

/* What an amount of memory is asked for. A scheduler refuses a request that mixes two. */
enum memory_unit {
    MEMORY_PER_NODE,
    MEMORY_PER_CPU,
    MEMORY_PER_GPU,
    MEMORY_UNITS,
};

/* What was asked for at submission. A count is 0 if it is unknown. */
struct job_request {
    int64_t nodes, tasks, cpus_per_task, cpus_per_gpu;
    int64_t time_limit_s; /* also 0 if there is no limit */
    enum memory_unit memory_unit;
    int64_t memory_per_unit_bytes; /* of a CPU or a GPU */
    /* Other parts of it, which a new request must keep. */
    int64_t gpus_per_node, address_space_per_cpu_bytes;
    char parallel_environment[64];
};

/* A job as its scheduler knows it on one node. It owns no memory, so it can be copied. A string is
 * "" if it is unknown, and all is zero for plain processes, which no scheduler started. */
struct scheduled_job {
    const struct scheduler *scheduler;
    char id[SCHEDULER_ID_SIZE];         /* every task of an array has its own */
    char array_id[SCHEDULER_ID_SIZE];   /* what the tasks of an array share, such as "8" */
    char array_task[SCHEDULER_ID_SIZE]; /* as the scheduler prints it, such as "8_3" */
    char component[SCHEDULER_ID_SIZE];  /* likewise for a part of a heterogeneous job: "8+1" */
    char name[1025];
    char node[256];      /* the scheduler's name for this node */
    int64_t array_tasks; /* how many the array has; 0 if unknown */
    int64_t restart_count;
    int64_t step_tasks; /* of the parallel step that the monitor ran in; 0 outside one */
    struct job_request request;
    struct job_record record;
    /* Above 0 if so many calls of the launcher did all the script's work, and the kernel did not
     * show their statuses. */
    int64_t deciding_steps;
};

/* What a process's variables say about its job, and about its own place in that job. It owns no
 * memory either. Users can set any variable, so it proves nothing. */
struct job_context {
    struct scheduled_job scheduled;
    char cluster[64], user[256];
    /* Granted on this node; 0 or "" if unknown. GPUs are a list of the node's numbers: "0,2". */
    int64_t cpus, memory_bytes;
    int64_t cpus_per_core; /* how many of those CPUs a core counts as; 0 if each thread is one */
    char gpus[SCHEDULER_GPUS_SIZE];
    pid_t task;               /* the script or parallel task that it descends from; 0 if unknown */
    int64_t rank;             /* of that task, among all of its step's */
    bool has_components;      /* other jobs were submitted with it, and share its variables */
    bool in_step;             /* the launcher started it */
    bool in_later_local_task; /* it is in a step, and its task is not the first on this node */
};

/* What to ask for next time. A figure that is not above 0, or is NaN, is left as it was. */
struct job_needs {
    double cpus;         /* for each GPU if the job asked in that way, else for each task */
    double memory_bytes; /* of a node */
    double memory_per_unit_bytes; /* the same in the unit that the job asked in */
    double time_s;
};

/* One job in a scheduler's reply. */
struct told_job {
    struct scheduled_job job; /* its ids, its time limit and its record */
    int64_t end_time;         /* in seconds since 1970; 0 if unknown */
    bool has_account;         /* the scheduler keeps an account of it, which outlasts it */
};

/* Takes the next job out of a reply. False if there is none. */
typedef bool told_job_reader(struct text *reply, struct told_job *out);

/* How to ask a scheduler about its jobs. Each command ends with NULL. */
struct scheduler_questions {
    const char *settings_variable; /* names the file that says where the scheduler is */
    /* Describes the job whose id follows, or else all, as long as they run or have just ended. */
    const char *const *job_command;
    told_job_reader *read_job;
    /* The job's GPUs from that command's reply, for the node with the first of these names that the
     * job has. They end with NULL. False if the reply does not tell. */
    bool (*read_gpus)(struct text reply, const char *id, const char *const *node_names,
                      char gpus[SCHEDULER_GPUS_SIZE]);
    /* Describes each attempt of the jobs whose ids follow, with commas between them. */
    const char *const *accounts_command;
    told_job_reader *read_account;
};

/* What a scheduler does not have is NULL. Each has the first three members, `job_groups`,
 * `memory_options` and `spell_request`. */
struct scheduler {
    /* Names its object in metadata and summaries, and the source of a limit that it grants. */
    const char *key;
    const char *name;  /* for people */
    const char *level; /* that holds a whole job */
    /* Any user may start such jobs, which choose their processes' users and their host name. */
    bool is_container;

    /* Which job a process is, and what that was granted. */
    /* Fills in all but the scheduler. False if the variables name no job of this scheduler's. */
    bool (*read_variables)(struct job_context *out, char *const *variables);
    /* The same, for the component with this id. */
    bool (*read_component)(struct job_context *out, char *const *variables, const char *id);
    /* The same for our own process, also from the files that the variables name. */
    bool (*read_own_job)(struct job_context *out, char *const *variables);
    /* For an agent, which must open no file that a job names: fills in the rest for the job whose
     * id is in `out`, and of which this is an early process. False while it cannot tell. */
    bool (*describe_job)(struct job_context *out, const char *root, pid_t pid);
    const char *task_variable; /* holds the pid of the task that it was given to */
    const char *submit_directory_variable;
    char array_separator; /* between an array's id and a task's number */
    /* Our id for what its commands also print for a job or an array. False for any other text. */
    bool (*read_printed_id)(const char *printed, char id[SCHEDULER_ID_SIZE]);

    /* Which job a cgroup is. */
    /* Paths from a hierarchy's top to a job's group, as a file_list pattern for each folder. Both
     * the list and each path end with NULL. */
    const char *const *const *job_groups;
    /* How much of a path within a hierarchy leads to the group of the job with this id, or of any
     * job for "". 0 if it lies in none. Without this, `job_groups` tell. */
    size_t (*job_group_length)(const char *path, const char *id);
    /* From the folder of a job's group. It gives "" while the group cannot tell. */
    void (*id_of_group)(const char *root, const char *group, char id[SCHEDULER_ID_SIZE]);
    /* From that folder too; -1 if it cannot tell. */
    int64_t (*uid_of_group)(const char *group);
    /* Adds watches that fire when a step's processes have ended, but its groups are still there.
     * Steps that start later may need another call. */
    void (*watch_step_ends)(int fd, const struct cgroup *job, watch_list *out);
    const char *daemon; /* root's process that starts a job's tasks, and is not the job */
    /* Whether the job of this process has any outside its groups, which then will not do. */
    bool (*has_strays)(const char *root, pid_t pid);
    /* For jobs without a cgroup: the first process of the job that this daemon runs, or 0. */
    pid_t (*find_tree)(const char *root, pid_t daemon, char id[SCHEDULER_ID_SIZE]);

    /* What only the scheduler itself can tell. Both may be NULL. */
    const char *const *node_names_command; /* prints its names for this host on one line */
    const struct scheduler_questions *questions;

    node_planner *plan_node_steps; /* NULL if a script cannot reach its job's other nodes */

    /* How a request is spelt. */
    const char *memory_options[MEMORY_UNITS], *time_option;
    const char *array_directive; /* goes before a list of tasks such as "1-4,7"; may be NULL */
    const char *launcher;        /* the command that starts a job's parallel tasks */
    /* Adds the lines for a job script. */
    void (*spell_request)(const struct job_request *earlier, const struct job_needs *needs,
                          string_list *lines);
};

/* It ends with NULL. */
extern const struct scheduler *const schedulers[];

#define EACH_SCHEDULER(each)                                                                       \
    for (const struct scheduler *const *each = schedulers; *(each); (each)++)

/* The id that means this job alone. An array's own id can be that of its last task. */
static inline const char *scheduled_job_label(const struct scheduled_job *job)
{
    return *job->array_task ? job->array_task : job->id;
}

/* Takes the names that the job lacks, and a newer record if `told` has one. What that leaves open
 * stays as it was. */
void scheduled_job_take_told(struct scheduled_job *job, const struct scheduled_job *told);

/* Appends -UID to an id that this user could have chosen, so that it is no other user's. */
void scheduler_mark_id(int64_t uid, char id[SCHEDULER_ID_SIZE]);

/* The scheduler with this key, as for a level's name; NULL if there is none. */
const struct scheduler *scheduler_find(const char *key);
/* The scheduler whose launcher has this command name; NULL if there is none. */
const struct scheduler *scheduler_of_launcher(const char *command);
proc_test scheduler_is_daemon;
/* Finds the groups of the scheduled job that a process is in, and returns its scheduler or NULL.
 * If `job` has a scheduler, no other job will do; without one, no container will. The caller frees
 * `out` in any case. */
const struct scheduler *scheduler_locate_job(const char *root, pid_t pid,
                                             const struct scheduled_job *job, struct cgroup *out);
/* The same, where `out` has the process's own groups already. */
const struct scheduler *scheduler_narrow_to_job(const struct scheduled_job *job,
                                                struct cgroup *out);
/* The scheduler and the id of the job whose groups or tree a process is in, or NULL. */
const struct scheduler *scheduler_name_job(const char *root, pid_t pid, char id[SCHEDULER_ID_SIZE]);
/* The scheduler whose daemon this process is; NULL if there is none. */
const struct scheduler *scheduler_of_daemon(const char *root, pid_t pid,
                                            const struct proc_stat *stat);
/* The process or its ancestor that this scheduler's daemon started, or 0. `daemon` may be NULL. */
pid_t scheduler_find_task(const struct scheduler *scheduler, const char *root, pid_t pid,
                          pid_t *daemon);
/* As the member `watch_step_ends`, also for a scheduler whose jobs have no steps. */
void scheduler_watch_ends(const struct scheduler *scheduler, int fd, const struct cgroup *job,
                          watch_list *out);
