#include "collect/gpu/gpu.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "kernel/proc_parse.h"
#include "recording/gpu_reasons.h"
#include "scheduler/inquiry.h"

void gpu_init(struct gpu *gpu, const char *vendor, unsigned index)
{
    *gpu = (struct gpu){.vendor = vendor, .index = index, .job_position = -1};
    snprintf(gpu->index_text, sizeof gpu->index_text, "%u", index);
    snprintf(gpu->uuid, sizeof gpu->uuid, "unknown-%u", index);
    snprintf(gpu->name, sizeof gpu->name, "%s GPU", vendor);
}

static char *label_of(const struct gpu *gpu)
{
    return alloc_format("GPU %u%s", gpu->index, gpu->is_instance ? " (MIG)" : "");
}

json_t *gpu_describe(const struct gpu *gpu, struct snapshot *out)
{
    json_t *meta = snapshot_edit_meta(out);
    if (!json_object_get(meta, "gpus"))
        json_object_set_new(meta, "gpus", json_array());
    json_t *position = gpu->job_position < 0 ? json_null() : json_integer(gpu->job_position);
    json_t *described =
        json_pack("{s:i, s:o, s:o, s:s, s:o, s:b}", "index", gpu->index, "uuid",
                  json_printable(gpu->uuid), "name", json_printable(gpu->name), "vendor",
                  gpu->vendor, "job_position", position, "is_instance", gpu->is_instance);
    char *label = label_of(gpu);
    json_object_set_new(described, GPU_REASONS_LABEL, json_string(label));
    free(label);
    if (gpu->memory_bytes > 0)
        json_object_set_new(described, "memory_bytes", json_integer(gpu->memory_bytes));
    json_array_append_new(json_object_get(meta, "gpus"), described);
    return described;
}

bool gpu_is_of_interest(const struct gpu *gpu, const struct collect_env *env)
{
    return gpu->job_position >= 0 || !env->job;
}

char *gpu_part_name(const struct gpu *gpu, const struct collect_env *env)
{
    return gpu_is_of_interest(gpu, env) ? label_of(gpu) : alloc_string("");
}

void gpu_put_info(const struct gpu *gpu, const char *driver, struct snapshot *out)
{
    snapshot_put(out, METRIC_GPU_INFO,
                 GPU_LABELS_AND(gpu, "vendor", gpu->vendor, "name", gpu->name, "driver", driver,
                                "mig", gpu->is_instance ? "1" : "0"),
                 1);
}

void gpu_note_lack(const struct gpu *gpu, enum metric_id metric, const struct error *why,
                   const struct tick *tick)
{
    char *part = gpu_part_name(gpu, tick->env);
    collect_note_failure(METRICS(metric), part, tick->out, why);
    free(part);
}

char *gpu_job_variable(const struct collect_env *env, const char *name)
{
    if (env->job && env->job->mode == JOB_ATTACHED)
        return proc_read_variable(env->root, env->job->root, name);
    const char *ours = getenv(name);
    return ours ? alloc_string(ours) : NULL;
}

/* CUDA takes any start of a UUID that fits one device. */
static struct gpu *find_by_uuid(gpu_list all, const char *start)
{
    struct gpu *found = NULL;
    EACH (gpu, all) {
        if (strcasecmp((*gpu)->old_name, start) == 0)
            return *gpu;
        if (strncasecmp((*gpu)->uuid, start, strlen(start)) != 0)
            continue;
        if (found)
            return NULL;
        found = *gpu;
    }
    return found;
}

/* A UUID that no device has may be that of one which could not say, so the list goes on. */
static struct gpu *find_anonymous(gpu_list all, gpu_list chosen)
{
    struct gpu *found = NULL;
    EACH (gpu, all)
        if ((*gpu)->is_anonymous && (!found || ARRAY_HAS(chosen, found)))
            found = *gpu;
    return found;
}

/* CUDA reads a number with strtoul, so "1gpu2" is 1. */
static struct gpu *resolve(struct text entry, gpu_list numbered, gpu_list all, gpu_list chosen)
{
    char word[sizeof all.items[0]->old_name];
    text_copy(text_word(&entry), word, sizeof word);
    if (strncmp(word, "GPU-", 4) == 0 || strncmp(word, "MIG-", 4) == 0) {
        struct gpu *named = find_by_uuid(all, word);
        return named ? named : find_anonymous(all, chosen);
    }
    unsigned long number = strtoul(word, NULL, 10);
    return isdigit((unsigned char)word[*word == '+']) && number < numbered.count
               ? numbered.items[number]
               : NULL;
}

/* The list ends at the first entry that names no device. */
gpu_list gpu_choose(const char *visible, gpu_list numbered, gpu_list all)
{
    gpu_list chosen = {0};
    struct text entries = text_of(visible), entry;
    for (struct gpu *gpu;
         text_split(&entries, ',', &entry) && (gpu = resolve(entry, numbered, all, chosen));)
        if (!ARRAY_HAS(chosen, gpu))
            *ARRAY_ADD(chosen) = gpu;
    return chosen;
}

/* If the job can open more devices than it was granted, no device cgroup confines it, so the
 * scheduler's numbers are places in the list. That does not hold for MIG instances. */
gpu_list gpu_list_granted(gpu_list usable, size_t chosen_count, const struct collect_env *env)
{
    gpu_list granted = {0};
    if (!env->job->whole_job || !usable.count)
        return granted;
    const char *told = job_answer_await_gpus(env->job->answer);
    struct text numbers = text_of(told ? told : env->job->context.gpus);
    size_t count = 0;
    for (struct text rest = numbers, number; text_split(&rest, ',', &number);)
        count += number.length && isdigit((unsigned char)*number.start);
    bool is_confined = usable.count <= count;
    if (chosen_count >= count || (!is_confined && ARRAY_FIND(gpu, usable, (*gpu)->is_instance)))
        return granted;
    for (size_t place = 0; place < usable.count; place++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", place);
        if (is_confined || text_list_has(numbers, ',', number))
            *ARRAY_ADD(granted) = usable.items[place];
    }
    return granted;
}
