#include "query/flame_stacks.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "query/flame_notebook.h"

/* Definitions are compressed, so a small file could ask for any amount of memory. */
#define MAX_FLAME_BYTES ((size_t)(512 * MIB))
#define MAX_TIME_US (INT64_MAX / 4)
#define MAX_SAMPLES UINT32_MAX

/* What an id of the file stands for. */
struct definition {
    uint32_t generation;
    enum stack_definition tag;   /* 0 if it is not defined; roots and holders count as calls */
    uint32_t value;              /* a string, a function or a node of the flame */
    uint32_t line;               /* of a frame */
    uint32_t command, depth;     /* of a call: its outermost node, and its frames */
    enum frame_owner owner;      /* of a call: the highest among its frames */
    struct memory_owner process; /* of a holder */
};

typedef ARRAY(struct definition) definition_list;

struct stack_reader {
    struct flame *flame;
    stack_samples_sink *sink;
    void *context;
    bool is_notebook;
    definition_list tables[STACK_SOURCES][2]; /* for the latest two generations */
    struct buffer plain;
    /* Of the record being read. */
    struct wire_input in;
    enum stack_source source;
    uint32_t generation;
};

static const struct definition *look_up(const struct stack_reader *reader, uint64_t id,
                                        enum stack_definition tag)
{
    const definition_list *table = &reader->tables[reader->source][reader->generation % 2];
    const struct definition *definition = id < table->capacity ? &table->items[id] : NULL;
    return definition && definition->tag == tag && definition->generation == reader->generation
               ? definition
               : NULL;
}

static const char *get_string(struct stack_reader *reader)
{
    uint64_t id = wire_get_unsigned(&reader->in);
    const struct definition *string = look_up(reader, id, DEFINE_STRING);
    return string ? flame_string(reader->flame, string->value) : id ? "[damaged]" : "";
}

static struct definition define_string(struct stack_reader *reader)
{
    char string[STACK_MAX_STRING_BYTES + 1];
    text_copy(text_of(wire_get_string(&reader->in)), string, sizeof string);
    text_make_printable(string);
    return (struct definition){
        .tag = DEFINE_STRING, .value = intern_add(&reader->flame->strings, string, strlen(string))};
}

static struct definition define_frame(struct stack_reader *reader)
{
    const char *name = get_string(reader), *file = get_string(reader), *module = get_string(reader);
    uint64_t line = wire_get_unsigned(&reader->in), offset = wire_get_unsigned(&reader->in);
    char place[STACK_MAX_STRING_BYTES + sizeof "+0x0123456789abcdef"];
    snprintf(place, sizeof place, "%s+0x%" PRIx64, module, offset);
    const char *shown = *name ? name : offset ? place : *module ? module : "[unknown]";
    enum frame_owner owner = FRAME_OF_LIBRARY;
    if (reader->is_notebook && reader->source != SOURCE_NATIVE && !*module)
        owner = flame_notebook_owner(name, file);
    else if (reader->is_notebook && strcmp(module, "[R]") == 0)
        owner = flame_notebook_r_owner(name);
    return (struct definition){
        .tag = DEFINE_FRAME,
        .value = flame_add_function(reader->flame, shown, file, module, ROLE_FUNCTION),
        .line = line <= INT32_MAX ? (uint32_t)line : 0,
        .owner = owner};
}

static uint32_t add_job(struct flame *flame, const char *id)
{
    char *name = alloc_format("job %s", id);
    uint32_t job =
        flame_add_node(flame, FLAME_ROOT, flame_add_function(flame, name, "", id, ROLE_JOB), 0);
    free(name);
    return job;
}

static struct definition define_root(struct stack_reader *reader)
{
    struct flame *flame = reader->flame;
    const char *name = get_string(reader);
    uint64_t flags = wire_get_unsigned(&reader->in);
    uint32_t command = flame_add_node(
        flame, flags & ROOT_HAS_JOB ? add_job(flame, get_string(reader)) : FLAME_ROOT,
        flame_add_function(flame, *name ? name : "[unknown]", "", "", ROLE_COMMAND), 0);
    uint32_t node = flags & ROOT_IS_TRUNCATED
                        ? flame_add_placeholder(flame, command, FLAME_TRUNCATED)
                        : command;
    return (struct definition){.tag = DEFINE_CALL, .value = node, .command = command};
}

static struct definition define_call(struct stack_reader *reader)
{
    const struct definition *caller = look_up(reader, wire_get_unsigned(&reader->in), DEFINE_CALL);
    const struct definition *frame = look_up(reader, wire_get_unsigned(&reader->in), DEFINE_FRAME);
    if (!caller || !frame || caller->depth == STACK_MAX_FRAMES)
        return (struct definition){0};
    struct definition call = *caller;
    /* The kernel's frames above a cell's code, or above a figure that it draws, are always the
     * same. */
    bool starts_anew = caller->owner == FRAME_OF_KERNEL && frame->owner != FRAME_OF_LIBRARY;
    call.value = flame_add_node(reader->flame, starts_anew ? caller->command : caller->value,
                                frame->value, frame->line);
    call.owner = frame->owner > caller->owner ? frame->owner : caller->owner;
    call.depth++;
    return call;
}

static struct definition define_holder(struct stack_reader *reader)
{
    const struct definition *stack = look_up(reader, wire_get_unsigned(&reader->in), DEFINE_CALL);
    uint64_t pid = wire_get_unsigned(&reader->in), rank_code = wire_get_unsigned(&reader->in);
    if (!stack || pid > INT32_MAX || rank_code > INT32_MAX)
        return (struct definition){0};
    struct definition holder = *stack;
    holder.process = (struct memory_owner){(int32_t)pid, (int32_t)rank_code};
    return holder;
}

static bool has_room(const struct flame *flame)
{
    return flame->strings.bytes + flame->functions.bytes + flame->nodes.bytes < MAX_FLAME_BYTES;
}

static void read_table(struct stack_reader *reader)
{
    static struct definition (*const define[])(struct stack_reader *) = {
        [DEFINE_STRING] = define_string, [DEFINE_FRAME] = define_frame,
        [DEFINE_ROOT] = define_root,     [DEFINE_CALL] = define_call,
        [DEFINE_HOLDER] = define_holder,
    };
    struct wire_input *in = &reader->in;
    definition_list *table = &reader->tables[reader->source][reader->generation % 2];
    uint64_t id = wire_get_unsigned(in);
    if (!id || !has_room(reader->flame) || !wire_unpack(in, &reader->plain))
        return;
    for (; in->rest.length && id < STACK_MAX_IDS; id++) {
        uint64_t tag = wire_get_fixed(in, 1);
        if (!tag || tag >= COUNT_OF(define))
            return;
        struct definition definition = define[tag](reader);
        if (in->failed)
            return;
        definition.generation = reader->generation;
        ARRAY_RESERVE(*table, id + 1);
        table->items[id] = definition;
    }
}

static enum stack_kind kind_of(const struct stack_reader *reader, bool is_waiting)
{
    return reader->source == SOURCE_NATIVE  ? STACK_NATIVE
           : reader->source == SOURCE_MIXED ? STACK_MIXED
           : reader->source == SOURCE_GIL   ? STACK_PYTHON_GIL
           : reader->source == SOURCE_TASKS ? STACK_PYTHON_TASK
           : is_waiting                     ? STACK_PYTHON_WAITING
                                            : STACK_PYTHON_RUNNING;
}

struct stack_samples stack_reader_find(struct stack_reader *reader, enum stack_source source,
                                       uint32_t generation, uint64_t key)
{
    reader->source = source;
    reader->generation = generation;
    const struct definition *stack = look_up(reader, key / 2, DEFINE_CALL);
    return (struct stack_samples){.kind = kind_of(reader, key % 2),
                                  .node = stack ? stack->value : FLAME_ROOT,
                                  .owner = stack ? stack->process : (struct memory_owner){0}};
}

static void read_slice(struct stack_reader *reader, struct stack_samples seen)
{
    for (uint64_t key = 0, step; (step = wire_get_unsigned(&reader->in));) {
        key += step;
        uint64_t samples = wire_get_unsigned(&reader->in);
        if (reader->in.failed || samples > MAX_SAMPLES)
            continue;
        const struct definition *stack = look_up(reader, key / 2, DEFINE_CALL);
        seen.kind = kind_of(reader, key % 2 && stack);
        seen.node = stack ? stack->value : FLAME_ROOT;
        seen.samples = (double)samples;
        bool is_idle = seen.kind == STACK_PYTHON_WAITING || seen.kind == STACK_PYTHON_TASK;
        if (!stack || stack->owner != FRAME_OF_KERNEL || !is_idle)
            reader->sink(reader->context, &seen);
    }
}

static void read_counts(struct stack_reader *reader)
{
    struct wire_input *in = &reader->in;
    double period_s = (double)wire_get_unsigned(in) / 1e9;
    uint64_t from_us = wire_get_unsigned(in), length_us = wire_get_unsigned(in);
    uint64_t lost = wire_get_unsigned(in), to_us = from_us + length_us;
    if (in->failed || period_s < 1e-6 || period_s > 1 || from_us > MAX_TIME_US ||
        length_us > MAX_TIME_US || lost > MAX_SAMPLES)
        return;
    double *usual_s = &reader->flame->period_s[reader->source];
    *usual_s = *usual_s > 0 ? *usual_s : period_s;
    /* The mixed kind shows the other sources' samples too. */
    if (reader->flame->period_s[SOURCE_MIXED] == 0 && reader->source != SOURCE_TASKS)
        reader->flame->period_s[SOURCE_MIXED] = period_s;
    struct stack_samples seen = {.time_us = (int64_t)(from_us + length_us / 2),
                                 .source = reader->source,
                                 .kind = kind_of(reader, false),
                                 .node = FLAME_ROOT,
                                 .samples = (double)lost,
                                 .period_s = period_s};
    if (lost)
        reader->sink(reader->context, &seen);
    while (in->rest.length && !in->failed) {
        uint64_t slice = wire_get_unsigned(in);
        if (slice > to_us / STACK_SLICE_US - from_us / STACK_SLICE_US)
            return;
        int64_t start_us = (int64_t)(from_us / STACK_SLICE_US + slice) * STACK_SLICE_US;
        int64_t end_us = min64(start_us + STACK_SLICE_US, (int64_t)to_us);
        seen.time_us = (max64(start_us, (int64_t)from_us) + end_us) / 2;
        read_slice(reader, seen);
    }
}

struct stack_reader *stack_reader_new(struct flame *flame, const struct snapshot *snapshot,
                                      stack_samples_sink *sink, void *context)
{
    struct stack_reader *reader = alloc_zeroed(1, sizeof *reader);
    reader->flame = flame;
    reader->sink = sink;
    reader->context = context;
    reader->is_notebook = json_is_true(json_object_get(snapshot->meta, "notebook"));
    return reader;
}

void stack_reader_take(struct stack_reader *reader, const struct record *record)
{
    if (record->type != RECORD_STACK_TABLE && record->type != RECORD_STACK_COUNTS)
        return;
    reader->in = (struct wire_input){.rest = record->payload};
    reader->source = (enum stack_source)wire_get_fixed(&reader->in, 1);
    reader->generation = (uint32_t)wire_get_unsigned(&reader->in);
    bool counts_time = record->type == RECORD_STACK_COUNTS;
    if (reader->source < STACK_SOURCES && !(counts_time && reader->source == SOURCE_MEMORY))
        (record->type == RECORD_STACK_TABLE ? read_table : read_counts)(reader);
}

void stack_reader_free(struct stack_reader *reader)
{
    for (size_t source = 0; source < STACK_SOURCES; source++) {
        free(reader->tables[source][0].items);
        free(reader->tables[source][1].items);
    }
    buffer_free(&reader->plain);
    free(reader);
}
