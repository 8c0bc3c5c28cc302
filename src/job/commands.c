#include "job/commands.h"

#include <string.h>

#include "base/number.h"

#define TOP_COMMANDS 10

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct command_usage *)left)->name,
                  ((const struct command_usage *)right)->name);
}

void commands_join(command_usage_list *commands, bool adds_cpu, bool adds_memory)
{
    struct command_usage *kept = commands->items;
    ARRAY_SORT(*commands, by_name);
    for (size_t i = 1; i < commands->count; i++) {
        const struct command_usage *next = &commands->items[i];
        if (by_name(kept, next)) {
            *++kept = *next;
            continue;
        }
        kept->cpu_seconds = (adds_cpu ? add_known : fmax)(kept->cpu_seconds, next->cpu_seconds);
        kept->memory_peak_bytes =
            (adds_memory ? add_known : fmax)(kept->memory_peak_bytes, next->memory_peak_bytes);
    }
    commands->count = commands->count ? (size_t)(kept + 1 - commands->items) : 0;
}

/* One of the two figures is 0 in both. */
static int by_falling_use(const void *left, const void *right)
{
    const struct command_usage *a = left, *b = right;
    int order =
        COMPARE(b->cpu_seconds + b->memory_peak_bytes, a->cpu_seconds + a->memory_peak_bytes);
    return order ? order : by_name(a, b);
}

command_usage_list commands_top(command_usage_list commands, bool by_cpu)
{
    command_usage_list top = {0};
    EACH (each, commands)
        if ((by_cpu ? each->cpu_seconds : each->memory_peak_bytes) > 0)
            *ARRAY_ADD(top) = (struct command_usage){each->name, by_cpu ? each->cpu_seconds : 0,
                                                     by_cpu ? 0 : each->memory_peak_bytes};
    ARRAY_SORT(top, by_falling_use);
    top.count = top.count < TOP_COMMANDS ? top.count : TOP_COMMANDS;
    return top;
}
