#include "collect/job/commands.h"

#include "base/clock.h"
#include "base/hash_table.h"
#include "base/number.h"

struct command {
    char name[PROC_NAME_SIZE];
    int64_t cpu_ns, memory_bytes, peak_bytes;
    bool recorded;
    size_t cpu_series, peak_series;
    UT_hash_handle hh;
};

/* A script that runs ever new programs must not push out the one that matters. */
static void evict_unrecorded(struct commands *commands)
{
    struct command *command, *next;
    HASH_ITER (hh, commands->by_name, command, next) {
        if (!command->recorded) {
            // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash
            HASH_DEL(commands->by_name, command);
            free(command);
        }
    }
}

static struct command *find_or_add(struct commands *commands, const char *name)
{
    struct command *command;
    HASH_FIND_STR(commands->by_name, name, command);
    if (!command) {
        if (HASH_COUNT(commands->by_name) >= COMMANDS_MAX_TRACKED)
            evict_unrecorded(commands);
        command = alloc_zeroed(1, sizeof *command);
        text_copy(text_of(name), command->name, sizeof command->name);
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash
        HASH_ADD_STR(commands->by_name, name, command);
    }
    return command;
}

void commands_add_cpu(struct commands *commands, const char *name, int64_t cpu_ns)
{
    if (cpu_ns > 0)
        find_or_add(commands, name)->cpu_ns += cpu_ns;
}

void commands_add_peak(struct commands *commands, const char *name, int64_t bytes)
{
    if (bytes > 0) {
        struct command *command = find_or_add(commands, name);
        command->peak_bytes = max64(command->peak_bytes, bytes);
    }
}

void commands_add_memory(struct commands *commands, const struct process_set *set)
{
    EACH_PROCESS (process, set)
        if (process->counted_bytes)
            find_or_add(commands, process->stat.name)->memory_bytes += process->counted_bytes;
    for (struct command *command = commands->by_name; command; command = command->hh.next) {
        command->peak_bytes = max64(command->peak_bytes, command->memory_bytes);
        command->memory_bytes = 0;
    }
}

static bool deserves_series(const struct commands *commands, const struct command *command,
                            int64_t level_cpu_ns, int64_t level_peak_bytes)
{
    if (commands->recorded >= COMMANDS_MAX_RECORDED)
        return false;
    return commands->recorded < COMMANDS_ALWAYS_RECORDED ||
           command->cpu_ns > max64(level_cpu_ns / 50, 100 * NS_PER_MS) ||
           command->peak_bytes > max64(level_peak_bytes / 10, 16 * MIB);
}

void commands_record(struct commands *commands, struct snapshot *out, int64_t level_cpu_ns,
                     int64_t level_peak_bytes)
{
    for (struct command *command = commands->by_name; command; command = command->hh.next) {
        if (!command->recorded) {
            if (!deserves_series(commands, command, level_cpu_ns, level_peak_bytes))
                continue;
            const char *const *labels = LABELS("level", commands->level, "command", command->name);
            command->cpu_series = snapshot_define(out, METRIC_COMMAND_CPU, labels);
            command->peak_series = snapshot_define(out, METRIC_COMMAND_MEMORY_PEAK, labels);
            command->recorded = true;
            commands->recorded++;
        }
        snapshot_set(out, command->cpu_series, command->cpu_ns / NS_PER_MS);
        if (command->peak_bytes)
            snapshot_set(out, command->peak_series,
                         min64(command->peak_bytes, level_peak_bytes) / KIB);
    }
}

json_t *commands_to_json(const struct commands *commands)
{
    json_t *all = json_array();
    for (const struct command *command = commands->by_name; command; command = command->hh.next)
        if (command->recorded)
            json_array_append_new(all, json_pack("{s:o, s:I, s:I}", "name",
                                                 json_printable(command->name), "cpu_ns",
                                                 (json_int_t)command->cpu_ns, "peak_bytes",
                                                 (json_int_t)command->peak_bytes));
    return all;
}

void commands_free(struct commands *commands)
{
    HASH_DRAIN (command, commands->by_name)
        free(command);
}
