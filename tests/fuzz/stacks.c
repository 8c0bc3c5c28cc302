/* What the stack samplers read: a Python process's memory, perf's rings, and a process's code. */
#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "collect/spin/code_map.h"
#include "collect/spin/go_locks.h"
#include "collect/spin/instructions.h"
#include "fuzz.h"
#include "profile/memory/packed_stack.h"
#include "profile/memory/page_map.h"
#include "profile/mixed/join.h"
#include "profile/native/cfi_expression.h"
#include "profile/native/kernel_symbols.h"
#include "profile/native/ring_record.h"
#include "profile/python/elf_symbols.h"
#include "profile/python/line_table.h"
#include "profile/python/reading.h"
#include "profile/python/thread_states.h"
#include "profile/python/walk.h"
#include "recording/wire.h"

/* Addresses in the made-up process. */
enum {
    START = 0x10000,
    INTERPRETER = START + 0x300,
    STATE = START + 0x400,
    CFRAME = START + 0x500,
    FRAME = START + 0x580,
    SHIM = START + 0x600,
    CODE = START + 0x700,
    NAME = START + 0x800,
    TABLE = START + 0x900,
    END = START + 0x8000,
    CODE_TYPE = 0x5000,
};

static char world[END - START];

static ssize_t read_world(void *context, const struct iovec *local, const struct iovec *remote,
                          size_t count)
{
    (void)context;
    ssize_t total = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = (uintptr_t)remote[i].iov_base;
        if (address < START || address > END || remote[i].iov_len > END - address)
            break;
        memcpy(local[i].iov_base, world + (address - START), remote[i].iov_len);
        total += (ssize_t)remote[i].iov_len;
    }
    errno = EFAULT;
    return total ? total : -1;
}

static void put(uint64_t address, uint64_t word)
{
    if (address >= START && address <= END - sizeof word)
        memcpy(world + (address - START), &word, sizeof word);
}

/* One thread in one function: no mutation would find so many pointers that agree. */
static void lay_out(const struct py_layout *layout)
{
    bool has_cframe = layout->minor == 11 || layout->minor == 12;
    put(START + layout->first_interpreter, INTERPRETER);
    put(INTERPRETER + layout->interpreter.first_thread, STATE);
    put(STATE + layout->thread.interpreter, INTERPRETER);
    put(STATE + layout->thread.frame, has_cframe ? CFRAME : FRAME);
    put(CFRAME + layout->thread.frame_in_cframe, FRAME);
    put(FRAME + layout->frame.code, CODE);
    put(FRAME + layout->frame.previous, layout->minor >= 12 ? SHIM : 0);
    put(FRAME + layout->frame.instruction, layout->minor <= 10 ? 2 : CODE + layout->code.bytecode);
    put(SHIM + layout->frame.owner, 3);
    put(CODE + layout->object.type, CODE_TYPE);
    put(CODE + layout->object.size, 300);
    if (layout->code.bytecode_object)
        put(CODE + layout->code.bytecode_object, TABLE);
    put(CODE + layout->code.name, NAME);
    put(CODE + layout->code.file, NAME);
    put(CODE + layout->code.line_table, TABLE);
    put(NAME + layout->string.length, 4);
    put(NAME + layout->string.state, UINT64_C(0x19) << layout->string.kind_shift);
    put(TABLE + layout->object.size, 600);
}

/* Each change is a word's number, a kind, and a small number, a pointer or any word. */
static void change_world(struct text changes)
{
    for (struct wire_input in = {.rest = changes}; in.rest.length && !in.failed;) {
        uint64_t address = START + 8 * (wire_get_fixed(&in, 2) % 512);
        uint64_t kind = wire_get_fixed(&in, 1) % 3, word = wire_get_fixed(&in, kind ? 2 : 8);
        put(address, kind == 1 ? START + 8 * (word % 512) : word);
    }
}

static void add_reading(struct join *join, const struct py_runtime *runtime,
                        const struct py_stack *read, int64_t time_ns)
{
    struct py_reading reading = {&runtime->layout, read->positions.items, time_ns / 2,
                                 .is_new = true};
    struct stack stack = {.kind = STACK_PYTHON_RUNNING,
                          .pid = 1,
                          .thread = 1,
                          .command = "python",
                          .time_ns = time_ns,
                          .frames = read->frames.items,
                          .count = read->frames.count,
                          .python = &reading};
    join_add_reading(join, &stack, 1, (struct remote_source){read_world, NULL});
}

/* Each part is a message of the native sampler. This frees the join. */
static void join_samples(struct join *join, struct text parts)
{
    ARRAY(struct text) payloads = {0};
    struct stack_counter counter;
    stack_counter_init(&counter, SOURCE_MIXED, 100);
    for (struct text part; fuzz_next_part(&parts, &part);)
        *ARRAY_ADD(payloads) = part;
    join_add_samples(join, payloads.items, payloads.count, &counter);
    REQUIRE(counter.pending.count <= payloads.count);
    join_finish(join, 1000000000, payloads.count % 2, &counter);
    stack_counter_flush(&counter, 1000000, false);
    stack_counter_free(&counter);
    join_free(join);
    free(payloads.items);
}

static void walk_threads(struct remote_memory *memory, const struct py_runtime *runtime,
                         struct text samples)
{
    struct join join = {0};
    py_thread_state_list states = {0};
    struct py_stack stack = {0};
    remote_read_plan plan = {0};
    py_thread_states_read(memory, runtime, &states);
    for (size_t i = 0; i < 2 * states.count && i < 8; i++) {
        remote_memory_begin(memory, (struct remote_source){read_world, NULL}, &plan);
        bool is_whole =
            py_stack_walk(memory, runtime, &states.items[i / 2].address, 1, i % 2, &stack);
        REQUIRE(stack.frames.count <= (is_whole ? STACK_MAX_FRAMES : 0));
        EACH (frame, stack.frames)
            REQUIRE(strlen(frame->function) < stack.strings.length && frame->line >= 0);
        remote_memory_save_plan(memory, &plan);
        add_reading(&join, runtime, &stack, (int64_t)i * 40000000);
    }
    join_samples(&join, samples);
    free(states.items);
    free(plan.items);
    py_stack_free(&stack);
}

/* The parts: a byte for the version and then changes; the memory's start; a line table; native
 * samples. */
void fuzz_python_stacks(struct text input)
{
    static struct remote_memory *memory;
    memory = memory ? memory : remote_memory_new();
    struct wire_input changes = {0};
    struct text image = {"", 0}, table = {"", 0};
    fuzz_next_part(&input, &changes.rest);
    fuzz_next_part(&input, &image);
    fuzz_next_part(&input, &table);
    int minor = PY_OLDEST_MINOR +
                (int)(wire_get_fixed(&changes, 1) % (PY_NEWEST_MINOR - PY_OLDEST_MINOR + 1));
    memset(world, 0, sizeof world);
    memcpy(world, image.start, image.length < sizeof world ? image.length : sizeof world);
    remote_memory_begin(memory, (struct remote_source){read_world, NULL}, NULL);
    struct py_elf elf;
    if (py_elf_open(memory, START, &elf))
        py_elf_find(memory, &elf, "clock_gettime");
    int line;
    py_line_find(minor, table, (int)image.length, (int64_t)changes.rest.length, &line);

    struct py_runtime runtime = {.address = START, .code_type = CODE_TYPE};
    if (!py_layout_find(minor, memory, START, &runtime.layout))
        return;
    lay_out(&runtime.layout);
    memcpy(world + (TABLE + 32 - START), table.start, table.length < 600 ? table.length : 600);
    change_world(changes.rest);
    remote_memory_begin(memory, (struct remote_source){read_world, NULL}, NULL);
    walk_threads(memory, &runtime, input);
}

static void evaluate(struct text program, const struct thread_state *thread)
{
    Dwarf_Op operations[80];
    size_t count = 0;
    for (struct wire_input in = {.rest = program}; in.rest.length && count < COUNT_OF(operations);
         count++) {
        operations[count] = (Dwarf_Op){.atom = (uint8_t)wire_get_fixed(&in, 1)};
        operations[count].number = (uint64_t)wire_get_signed(&in);
        operations[count].number2 = (uint64_t)wire_get_signed(&in);
    }
    struct cfi_context context = {.registers = thread->registers, .stack = thread->stack};
    struct cfi_result result;
    cfi_evaluate(&context, operations, count, &result);
}

/* The parts: a record of a ring; an unwind rule; /proc/kallsyms. */
void fuzz_native_stacks(struct text input)
{
    struct text bytes = {0}, program = {0};
    fuzz_next_part(&input, &bytes);
    fuzz_next_part(&input, &program);
    struct unpacked_stack unpacked = {0};
    if (packed_stack_get(program, &unpacked))
        EACH (frame, unpacked.frames)
            REQUIRE(strlen(frame->function) + strlen(frame->file) < program.length);
    free(unpacked.frames.items);
    if (bytes.length < sizeof(struct perf_event_header) || bytes.length > UINT16_MAX)
        return;
    /* The kernel aligns its records, and the ring's reader checks their size. */
    size_t size = bytes.length / 8 * 8;
    struct perf_event_header *header = memcpy(alloc_zeroed(size, 1), bytes.start, size);
    header->size = (uint16_t)size;
    struct ring_record record;
    if (ring_record_decode(header, &record)) {
        struct kernel_symbols symbols = {0};
        REQUIRE(fuzz_write("proc/kallsyms", input));
        kernel_symbols_read(&symbols, ".");
        for (size_t i = 0; i < record.kernel_count; i++)
            REQUIRE(kernel_symbols_frame(&symbols, record.kernel_addresses[i]).function);
        kernel_symbols_free(&symbols);
        REQUIRE(!record.name || strlen(record.name) < size);
        evaluate(program, &record.user);
    }
    free(header);
}

/* The parts: /proc/PID/maps; an ELF file. */
void fuzz_mapped_code(struct text input)
{
    struct text maps = {0};
    struct code_map map = {0};
    code_files files = {0};
    enum code_kind kind;
    fuzz_next_part(&input, &maps);
    REQUIRE(fuzz_write("proc/1/maps", maps) && fuzz_write("program", input));
    struct text rest = maps;
    for (struct data_mapping mapping; data_mapping_next(&rest, &mapping);)
        REQUIRE(mapping.start < mapping.end);
    code_map_read(&map, &files, ".", 1, false);
    code_ranges ranges = functions_find(file_open("program"));
    EACH (region, map.regions)
        region->exceptions = ranges;
    EACH (region, map.regions)
        REQUIRE(!code_map_find(&map, region->start, &kind) || kind <= CODE_CLOCK);
    free(ranges.items);
    free(map.regions.items);
    struct code_window window = {0};
    memcpy(window.bytes, input.start, input.length < sizeof window ? input.length : sizeof window);
    REQUIRE(instructions_call_number(&window) < 512);
    struct go_locks locks = {0};
    int memory_fd = file_open("program");
    go_locks_look(&locks, memory_fd, (struct code_range){0, input.length, CODE_GO_WAITERS});
    file_close(&memory_fd);
    struct sampled_registers registers;
    memcpy(&registers, window.bytes, sizeof registers);
    instructions_spin(&window, &registers);
}
