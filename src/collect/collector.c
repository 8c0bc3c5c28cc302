#include "collect/collector.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/array.h"
#include "base/file.h"
#include "recording/gpu_reasons.h"

void *collector_open(const struct collector *collector, struct tick *tick, struct error *why)
{
    void *state = alloc_zeroed(1, collector->state_bytes);
    if (collector->setting ? collector->open_custom(state, collector->setting, why)
                           : !collector->open || collector->open(state, tick, why))
        return state;
    collector_close(collector, state);
    return NULL;
}

void collector_close(const struct collector *collector, void *state)
{
    if (collector->close)
        collector->close(state);
    free(state);
}

void collect_note_failure(const enum metric_id *metrics, const char *part, struct snapshot *out,
                          const struct error *why)
{
    struct error reason = *why;
    if (part && !*part)
        return;
    if (part)
        error_prefix(&reason, "%s: ", part);
    for (const enum metric_id *metric = metrics; *metric != METRIC_COUNT; metric++) {
        snapshot_note_failure(out, metric_catalogue[*metric].name, &reason);
        if (part)
            gpu_reasons_note(out, part, metric_catalogue[*metric].name, error_reason(&reason));
    }
}

void collector_note_failure(const struct collector *collector, const char *part,
                            struct snapshot *out, const struct error *why)
{
    char *name = alloc_format("collector %s", collector->name);
    if (collector->setting)
        snapshot_note_failure(out, text_make_printable(name), why);
    else
        collect_note_failure(collector->headline_metrics, part, out, why);
    free(name);
}

bool collector_substitutes_for(const struct collector *working, const struct collector *failed)
{
    return !working->setting && !failed->setting &&
           working->headline_metrics[0] == failed->headline_metrics[0];
}

int64_t collect_own_interval_ns(const struct collect_env *env, const struct collector *collector)
{
    const struct collector_setting *setting = collectors_find(&env->settings, collector->name);
    return setting ? setting->interval_ns : 0;
}

bool collect_wants_detail(const struct collect_env *env, const char *collector)
{
    const struct collector_setting *setting = collectors_find(&env->settings, collector);
    return setting && setting->detail;
}

bool collect_root_is_live(const struct collect_env *env, struct error *why)
{
    if (!*env->root)
        return true;
    struct statfs proc;
    char *path = alloc_format("%s/proc", env->root);
    bool live = statfs(path, &proc) == 0 && proc.f_type == PROC_SUPER_MAGIC;
    free(path);
    return live || error_set(why, "%s holds only a copy of /proc", env->root);
}

/* A file stops reading if its module is unloaded, and is then opened anew. */
static bool read_kept(struct tick *tick, const char *path)
{
    struct kept_file *kept = ARRAY_FIND(one, tick->kept_files, strcmp(one->path, path) == 0);
    if (!kept) {
        kept = ARRAY_ADD(tick->kept_files);
        *kept = (struct kept_file){path, -1};
    }
    if (kept->fd >= 0 && file_reread_table(kept->fd, &tick->scratch))
        return true;
    file_close(&kept->fd);
    kept->fd = file_open("%s", path);
    return kept->fd >= 0 && file_reread_table(kept->fd, &tick->scratch);
}

void collect_close_kept_files(struct tick *tick)
{
    EACH (kept, tick->kept_files)
        file_close(&kept->fd);
    free(tick->kept_files.items);
}

/* In a copy of /proc, a file can be replaced by another. */
bool collect_read(struct tick *tick, const char *path, const char *absent, struct error *why)
{
    const char *root = tick->env->root;
    if (*root ? file_read(&tick->scratch, "%s%s", root, path) : read_kept(tick, path))
        return true;
    if (errno != ENOENT && errno != EOPNOTSUPP)
        return error_system(why, "cannot read %s", path);
    error_coded(why, REASON_NO_HARDWARE, "there is no %s", path);
    return error_advise(why, absent);
}

bool collect_open_file(const struct tick *tick, const char *path, int *fd, struct error *why)
{
    *fd = file_open("%s%s", tick->env->root, path);
    return *fd >= 0 || error_system(why, "cannot read %s", path);
}
