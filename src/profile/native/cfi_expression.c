#include "profile/native/cfi_expression.h"

#include <dwarf.h>
#include <string.h>

#define MAX_OPERANDS 16

struct machine {
    const struct cfi_context *context;
    uint64_t operands[MAX_OPERANDS];
    size_t depth;
    bool is_value;
};

bool cfi_read_stack(const struct cfi_context *context, uint64_t address, uint64_t *out)
{
    uint64_t offset = address - context->stack_address;
    if (context->stack.length < sizeof *out || offset > context->stack.length - sizeof *out)
        return false;
    memcpy(out, context->stack.start + offset, sizeof *out);
    return true;
}

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == MAX_OPERANDS)
        return false;
    machine->operands[machine->depth++] = value;
    return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
    if (!machine->depth)
        return false;
    *value = machine->operands[--machine->depth];
    return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    return number < REGISTER_COUNT &&
           push(machine, machine->context->registers.values[number] + offset);
}

static bool combine(struct machine *machine, unsigned atom)
{
    uint64_t a, b;
    if (!pop(machine, &b) || !pop(machine, &a))
        return false;
    switch (atom) {
    case DW_OP_plus:
        return push(machine, a + b);
    case DW_OP_minus:
        return push(machine, a - b);
    case DW_OP_mul:
        return push(machine, a * b);
    case DW_OP_and:
        return push(machine, a & b);
    case DW_OP_or:
        return push(machine, a | b);
    case DW_OP_shl:
        return b < 64 && push(machine, a << b);
    case DW_OP_shr:
        return b < 64 && push(machine, a >> b);
    case DW_OP_ge:
        return push(machine, (int64_t)a >= (int64_t)b);
    case DW_OP_lt:
        return push(machine, (int64_t)a < (int64_t)b);
    default:
        return false;
    }
}

static bool execute(struct machine *machine, const Dwarf_Op *operation)
{
    unsigned atom = operation->atom;
    uint64_t top;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(machine, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(machine, operation->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(machine, atom - DW_OP_breg0, operation->number);
    switch (atom) {
    case DW_OP_bregx:
        return push_register(machine, operation->number, operation->number2);
    case DW_OP_regx:
        machine->is_value = true;
        return push_register(machine, operation->number, 0);
    case DW_OP_stack_value:
        machine->is_value = true;
        return true;
    case DW_OP_call_frame_cfa:
        return push(machine, machine->context->cfa);
    case DW_OP_plus_uconst:
        return pop(machine, &top) && push(machine, top + operation->number);
    case DW_OP_deref:
        return pop(machine, &top) && cfi_read_stack(machine->context, top, &top) &&
               push(machine, top);
    case DW_OP_drop:
        return pop(machine, &top);
    default:
        return combine(machine, atom);
    }
}

bool cfi_evaluate(const struct cfi_context *context, const Dwarf_Op *operations, size_t count,
                  struct cfi_result *out)
{
    struct machine machine = {.context = context};
    for (size_t i = 0; i < count; i++)
        if (!execute(&machine, &operations[i]))
            return false;
    out->is_value = machine.is_value;
    return pop(&machine, &out->number);
}
