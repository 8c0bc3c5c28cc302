#include "profile/native/unwinder.h"

#include "profile/native/aarch64_frames.h"
#include "profile/native/cfi_expression.h"

enum step {
    STEP_TO_CALLER,
    STEP_TO_CALLER_WITHOUT_RULES, /* so its stack pointer is a guess */
    STEP_TO_INTERRUPTED,
    STEP_AT_OUTERMOST,
    STEP_FAILED
};

enum recovery {
    RECOVERED,
    UNCHANGED,
    UNDEFINED,
    OUT_OF_REACH
};

static bool is_to_caller(enum step step)
{
    return step == STEP_TO_CALLER || step == STEP_TO_CALLER_WITHOUT_RULES;
}

bool frame_list_add(struct frame_list *frames, struct frame frame)
{
    if (frames->count == STACK_MAX_FRAMES)
        return false;
    frames->items[frames->count++] = frame;
    return true;
}

void frame_list_reverse(struct frame_list *frames)
{
    for (size_t i = 0; i < frames->count / 2; i++) {
        struct frame inner = frames->items[i];
        frames->items[i] = frames->items[frames->count - 1 - i];
        frames->items[frames->count - 1 - i] = inner;
    }
}

/* Sets `value` only if it is RECOVERED. */
static enum recovery recover(const struct cfi_context *context, Dwarf_Frame *rules, int number,
                             uint64_t *value)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    struct cfi_result result;
    if (elfutils.dwarf_frame_register(rules, number, room, &operations, &count) != 0)
        return OUT_OF_REACH;
    if (!count)
        return operations ? UNDEFINED : UNCHANGED;
    if (!cfi_evaluate(context, operations, count, &result))
        return OUT_OF_REACH;
    if (result.is_value)
        *value = result.number;
    return result.is_value || cfi_read_stack(context, result.number, value) ? RECOVERED
                                                                            : OUT_OF_REACH;
}

static enum step step_by_rules(struct cfi_context *context, Dwarf_Frame *rules, enum step previous)
{
    Dwarf_Op *operations;
    size_t count;
    struct cfi_result cfa;
    bool is_signal_return;
    int return_register = elfutils.dwarf_frame_info(rules, NULL, NULL, &is_signal_return);
    if (return_register < 0 || return_register >= REGISTER_COUNT ||
        elfutils.dwarf_frame_cfa(rules, &operations, &count) != 0 ||
        !cfi_evaluate(context, operations, count, &cfa))
        return STEP_FAILED;
    context->cfa = cfa.number;
    if (previous == STEP_TO_CALLER_WITHOUT_RULES)
        aarch64_cfa_from_frame_pointer(context, rules, &context->cfa);

    /* A register that is not recovered keeps its value. libdw calls an untouched %rbx undefined,
     * and in an epilogue the rules still place a popped one below the stack pointer. */
    struct registers caller = context->registers;
    caller.values[REGISTER_SP] = context->cfa;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        enum recovery recovery = recover(context, rules, number, &caller.values[number]);
        if (number == return_register && recovery == UNDEFINED)
            return STEP_AT_OUTERMOST;
        if (number == return_register && recovery == OUT_OF_REACH)
            return STEP_FAILED;
    }
    caller.values[REGISTER_PC] = caller.values[return_register];
    context->registers = caller;
    return is_signal_return ? STEP_TO_INTERRUPTED : STEP_TO_CALLER;
}

/* For code without rules, such as a JIT compiler's. */
static enum step step_by_frame_pointer(struct cfi_context *context)
{
    uint64_t *values = context->registers.values, record = values[REGISTER_FP];
    if (record < values[REGISTER_SP] || !cfi_read_stack(context, record, &values[REGISTER_FP]) ||
        !cfi_read_stack(context, record + sizeof record, &values[REGISTER_PC]))
        return STEP_FAILED;
    values[REGISTER_SP] = record + 2 * sizeof record;
    return STEP_TO_CALLER_WITHOUT_RULES;
}

/* For interrupted code without rules. After a call of its own, the link register points back into
 * that code. So an address in other code is its caller's. */
static void find_caller_in_register(struct modules *modules, struct target *target,
                                    const struct mapping *own, const struct cfi_context *context,
                                    int64_t time_ns, struct registers *caller)
{
    uint64_t address;
    const struct mapping *mapping = aarch64_unsaved_return_address(context, &address)
                                        ? address_space_find(&target->space, address - 1)
                                        : NULL;
    const struct site *site =
        mapping == own ? modules_site(modules, target->pid, own, address - 1, time_ns) : NULL;
    if (!mapping || (mapping == own && !(site && site->rules)))
        return;
    *caller = context->registers;
    caller->values[REGISTER_PC] = address;
}

/* `caller` is what is known of it without rules; its program counter is 0 if that is nothing. */
static enum step step_out(struct cfi_context *context, const struct site *site,
                          const struct registers *caller, enum step previous)
{
    if (site && site->is_entry)
        return STEP_AT_OUTERMOST;
    uint64_t *values = context->registers.values;
    uint64_t sp = values[REGISTER_SP], pc = values[REGISTER_PC];
    enum step step = STEP_TO_CALLER_WITHOUT_RULES;
    if (caller->values[REGISTER_PC])
        context->registers = *caller;
    else if (site && site->rules)
        step = step_by_rules(context, site->rules, previous);
    else
        step = step_by_frame_pointer(context);
    values[REGISTER_PC] &= CODE_ADDRESS_MASK;
    bool is_stuck = values[REGISTER_SP] == sp && values[REGISTER_PC] == pc;
    return is_to_caller(step) && (is_stuck || values[REGISTER_SP] < sp) ? STEP_FAILED : step;
}

static bool add_frames(struct frame_list *frames, const struct mapping *mapping,
                       const struct site *site, uint64_t address)
{
    struct frame frame = {.function = "", .file = "", .module = module_name(mapping->module)};
    if (!site) {
        if (module_is_file(mapping->module))
            frame.offset = address - mapping->start + mapping->file_offset;
        return frame_list_add(frames, frame);
    }
    for (size_t i = site->count; i-- > 0;) {
        struct frame named = site->frames[i];
        named.module = frame.module;
        if (!frame_list_add(frames, named))
            return false;
    }
    return true;
}

static bool add_all(struct frame_list *frames, const frame_array *added)
{
    EACH (frame, *added)
        if (!frame_list_add(frames, *frame))
            return false;
    return true;
}

static bool walk(struct modules *modules, struct target *target, const struct ring_record *sample,
                 const struct runtime_sample *of_runtime, struct frame_list *frames)
{
    struct cfi_context context = {
        .registers = sample->user.registers,
        .stack_address = sample->user.registers.values[REGISTER_SP],
        .stack = sample->user.stack,
    };
    enum step step = STEP_TO_INTERRUPTED;
    while (step == STEP_TO_INTERRUPTED || is_to_caller(step)) {
        /* A return address follows the call, and may be in the next line or function. */
        uint64_t address = context.registers.values[REGISTER_PC] - is_to_caller(step);
        const struct mapping *mapping = address_space_find(&target->space, address);
        if (!mapping) {
            /* Code has run there, so we have missed a mapping: mremap is not reported. */
            if (!frames->count) {
                target->is_stale = true;
                frame_list_add(frames, (struct frame){"", "", .module = "[unknown]"});
            }
            return false;
        }
        if (aarch64_is_signal_return(mapping, context.registers.values[REGISTER_PC])) {
            if (!frame_list_add(frames,
                                (struct frame){"[signal]", "", .module = MAPPED_FILE_VDSO}) ||
                !aarch64_step_to_interrupted(&context))
                return false;
            step = STEP_TO_INTERRUPTED;
            continue;
        }
        const struct site *site =
            modules_site(modules, target->pid, mapping, address, sample->time_ns);
        struct runtime_frame frame = {.context = &context,
                                      .address = address,
                                      .is_interrupted = step == STEP_TO_INTERRUPTED,
                                      .is_in_file = site};
        const frame_array *named =
            site && site->rules ? NULL : runtimes_name_frame(&target->runtimes, of_runtime, &frame);
        size_t before = frames->count;
        if (!(named ? add_all(frames, named) : add_frames(frames, mapping, site, address)) ||
            sample->user.abi != PERF_SAMPLE_REGS_ABI_64)
            return false;
        if (frames->count > before && frames->call_count < STACK_MAX_FRAMES)
            frames->calls[frames->call_count++] =
                (struct unwound_call){frames->count, context.registers};
        if (frame.is_interrupted && !(site && site->rules) && !frame.caller.values[REGISTER_PC])
            find_caller_in_register(modules, target, mapping, &context, sample->time_ns,
                                    &frame.caller);
        step = step_out(&context, site, &frame.caller, step);
    }
    return step == STEP_AT_OUTERMOST;
}

bool unwinder_walk(struct modules *modules, struct target *target, const struct ring_record *sample,
                   struct frame_list *frames)
{
    struct runtime_sample of_runtime = {target->runtime_watch, target->pid, &target->space,
                                        sample->time_ns};
    runtimes_begin(&target->runtimes, &of_runtime, target->has_new_mappings);
    target->has_new_mappings = false;
    bool is_whole = walk(modules, target, sample, &of_runtime, frames);
    /* An interpreter's calls have no registers, and have replaced frames that had. */
    if (sample->thread == sample->pid &&
        runtimes_add_calls(target->runtimes, &of_runtime, frames->items, &frames->count, &is_whole))
        frames->call_count = 0;
    return is_whole;
}
