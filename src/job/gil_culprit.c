#include "job/gil_culprit.h"

#include <string.h>

#include "base/array.h"
#include "query/gil_holders.h"
#include "query/own_code.h"
#include "query/thread_choice.h"
#include "query/thread_reader.h"

#define NAME_BYTES 100

struct gil_scan {
    struct flame flame;
    struct flame_threads threads;
    struct thread_reader *thread_reader;
    struct stack_reader *stacks;
};

static void count(void *threads, const struct stack_samples *seen)
{
    thread_reader_count(threads, seen, 0, seen->samples);
}

struct gil_scan *gil_scan_new(void)
{
    struct gil_scan *scan = alloc_zeroed(1, sizeof *scan);
    flame_init(&scan->flame);
    scan->flame.threads = &scan->threads;
    flame_add_span(&scan->flame, 0, INT64_MAX);
    scan->thread_reader = thread_reader_new(&scan->flame, NULL);
    scan->stacks =
        stack_reader_new(&scan->flame, &(struct snapshot){0}, count, scan->thread_reader);
    return scan;
}

void gil_scan_take(struct gil_scan *scan, const struct record *record)
{
    struct wire_input in = {.rest = record->payload};
    if (wire_get_fixed(&in, 1) != SOURCE_GIL)
        return;
    stack_reader_take(scan->stacks, record);
    thread_reader_take(scan->thread_reader, scan->stacks, record);
}

/* A process with one busy thread keeps nobody waiting, however long it holds the lock. */
static const struct gil_holder *choose(const gil_holder_list *holders)
{
    const struct gil_holder *chosen = NULL;
    struct intern processes = {0};
    EACH (holder, *holders) {
        uint32_t known = intern_count(&processes);
        bool leads =
            intern_add(&processes, &holder->thread->pid, sizeof holder->thread->pid) == known;
        if (leads && holder->others_seconds > (chosen ? chosen->others_seconds : 0))
            chosen = holder;
    }
    intern_free(&processes);
    return chosen;
}

/* The user can change their own line, and not that of a library which it calls. */
static struct gil_holder move_to_own_code(struct flame *flame, struct gil_holder holder)
{
    own_code_keep(&(struct own_code){.is_wanted = true}, flame);
    gil_holder_list holders = gil_holders_find(flame);
    const struct gil_holder *own =
        ARRAY_FIND(one, holders, one->thread == holder.thread && *one->file);
    holder = own ? *own : holder;
    free(holders.items);
    return holder;
}

struct gil_culprit gil_scan_finish(struct gil_scan *scan, struct pool *pool)
{
    struct flame *flame = &scan->flame;
    struct gil_culprit culprit = {0};
    thread_reader_finish(scan->thread_reader);
    stack_reader_free(scan->stacks);
    gil_holder_list holders = gil_holders_find(flame);
    const struct gil_holder *chosen = choose(&holders);
    if (chosen) {
        struct gil_holder holder = move_to_own_code(flame, *chosen);
        char function[NAME_BYTES], file[NAME_BYTES];
        text_copy(text_of(holder.function), function, sizeof function);
        text_copy(text_of(basename(holder.file)), file, sizeof file);
        culprit = (struct gil_culprit){
            pool_keep(pool, thread_label(flame, holder.thread, BY_THREAD, false)),
            pool_format(pool, "%s (%s:%u)", text_make_printable(function),
                        text_make_printable(file), holder.line),
            holder.seconds, holder.share};
    }
    free(holders.items);
    flame_threads_free(&scan->threads);
    flame_free(flame);
    free(scan);
    return culprit;
}
