#include "collect/spin/instructions.h"

#include <string.h>

#define LONGEST_INSTRUCTION 15
#define LONGEST_LOOP 12
/* Wrappers load a few arguments between the call's number and the call. */
#define CALL_SETUP_BYTES 24
#define REX_W 8
#define REX_R 4
#define REX_X 2
#define REX_B 1
#define ZERO_FLAG 0x40
#define IF_ZERO 4
#define IF_NOT_ZERO 5

enum role {
    ROLE_LOOKS, /* it loads, tests or jumps */
    ROLE_COMPUTES,
    ROLE_PAUSES,
    ROLE_EXCHANGES,
    ROLE_SWAPS_IF_EQUAL,
};

struct instruction {
    int start, end, target; /* `target` is -1 unless it can jump */
    int condition;          /* of a jump */
    enum role role;
    bool always_jumps, loads;
    unsigned reads, writes, address; /* a bit for each general register */
    unsigned tested;                 /* the register that it compares with zero */
    uint64_t tested_bits;
};

struct decoder {
    const uint8_t *bytes;
    int at, rex;
    /* The two operands, as registers' bits. `second` is 0 if it is in memory. */
    unsigned first, second;
    int extension; /* the field of `first`, where that belongs to the operation's code */
    struct instruction *out;
};

static unsigned register_bit(const struct decoder *decoder, int field, int rex_bit)
{
    return 1U << ((field & 7) + (decoder->rex & rex_bit ? 8 : 0));
}

static void read_operands(struct decoder *decoder)
{
    int byte = decoder->bytes[decoder->at++], mode = byte >> 6, base = byte & 7;
    decoder->extension = byte >> 3 & 7;
    decoder->first = register_bit(decoder, decoder->extension, REX_R);
    if (mode == 3) {
        decoder->second = register_bit(decoder, base, REX_B);
        return;
    }
    decoder->out->loads = true;
    if (base == 4) {
        int scaled = decoder->bytes[decoder->at++];
        /* The stack pointer stands for no index. */
        decoder->out->reads |= register_bit(decoder, scaled >> 3, REX_X) & ~(1U << 4);
        base = scaled & 7;
    }
    bool has_base = mode || base != 5;
    decoder->out->reads |= has_base ? register_bit(decoder, base, REX_B) : 0;
    decoder->out->address = decoder->out->reads;
    decoder->at += mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0;
}

static bool read_jump(struct decoder *decoder, bool is_near)
{
    int32_t distance = decoder->bytes[decoder->at] - (decoder->bytes[decoder->at] & 0x80) * 2;
    if (is_near)
        memcpy(&distance, decoder->bytes + decoder->at, sizeof distance);
    decoder->at += is_near ? 4 : 1;
    int64_t target = (int64_t)decoder->at + distance;
    decoder->out->target = target >= 0 && target < CODE_WINDOW_BYTES ? (int)target : -1;
    return true;
}

static bool use(struct decoder *decoder, unsigned reads, unsigned writes)
{
    decoder->out->reads |= reads;
    decoder->out->writes = writes;
    return true;
}

static bool play(struct decoder *decoder, enum role role, unsigned reads, unsigned writes)
{
    decoder->out->role = role;
    return use(decoder, reads, writes);
}

static bool decode_escaped(struct decoder *decoder)
{
    int code = decoder->bytes[decoder->at++];
    decoder->out->condition = code & 15;
    if (code >> 4 == 8)
        return read_jump(decoder, true);
    read_operands(decoder);
    if (code >> 4 == 9) /* setcc */
        return decoder->second && use(decoder, 0, decoder->second);
    // clang-format off
    switch (code) {
    case 0x1f: /* nop */
        *decoder->out = (struct instruction){.target = -1};
        return true;
    case 0xb6: case 0xb7: case 0xbe: case 0xbf: /* movzx, movsx */
        return use(decoder, decoder->second, decoder->first);
    case 0xb0: case 0xb1: /* cmpxchg */
        return !decoder->second && play(decoder, ROLE_SWAPS_IF_EQUAL, decoder->first, 1);
    case 0x10: case 0x28: case 0x58: case 0x5c: case 0x6e: /* moves and sums of floating point */
        return play(decoder, ROLE_COMPUTES, 0, 0);
    case 0x7e: /* movq */
        return play(decoder, ROLE_COMPUTES, 0, decoder->second);
    default:
        return false;
    }
    // clang-format on
}

/* Knows only what a wait needs: loads, tests, jumps, atomic exchanges and the sums that count
 * tries. Any other store or a call is work. */
static bool decode_operation(struct decoder *decoder, int code, int immediate_bytes)
{
    if (code == 0x0f)
        return decode_escaped(decoder);
    if (code >> 4 == 7 || code == 0xeb || code == 0xe9) {
        decoder->out->always_jumps = code >> 4 != 7;
        decoder->out->condition = code & 15;
        return read_jump(decoder, code == 0xe9);
    }
    if (code >> 3 == 0xb8 >> 3) { /* mov of a constant */
        decoder->at += decoder->rex & REX_W ? 8 : immediate_bytes;
        return use(decoder, 0, register_bit(decoder, code, REX_B));
    }
    if (code == 0x90)
        return !decoder->rex &&
               play(decoder, decoder->bytes[decoder->at - 2] == 0xf3 ? ROLE_PAUSES : ROLE_LOOKS, 0,
                    0);
    if (code == 0x3c || code == 0x3d || code == 0xa8 || code == 0xa9) { /* cmp, test */
        decoder->at += code & 1 ? immediate_bytes : 1;
        return true;
    }
    read_operands(decoder);
    unsigned first = decoder->first, second = decoder->second;
    // clang-format off
    switch (code) {
    case 0x38: case 0x39: case 0x3a: case 0x3b: /* cmp */
        return true;
    case 0x84: case 0x85: /* test */
        decoder->out->tested = first == second ? first : 0;
        decoder->out->tested_bits = code == 0x84 ? UINT8_MAX : decoder->rex & REX_W ? UINT64_MAX
                                    : immediate_bytes == 2 ? UINT16_MAX : UINT32_MAX;
        return true;
    case 0x86: case 0x87: /* xchg */
        return !second && play(decoder, ROLE_EXCHANGES, first, first);
    case 0x01: case 0x29: /* add, sub */
        return second && play(decoder, ROLE_COMPUTES, first | second, second);
    case 0x8d: /* lea */
        decoder->out->loads = false;
        return play(decoder, ROLE_COMPUTES, 0, first);
    case 0xff: /* inc, dec */
        return second && decoder->extension <= 1 && play(decoder, ROLE_COMPUTES, second, second);
    case 0x8a: case 0x8b: case 0x63: /* mov */
        return use(decoder, second, first);
    case 0x88: case 0x89:
        return second && use(decoder, first, second);
    case 0x31: case 0x33: /* xor, to make zero */
        return first == second && use(decoder, 0, first);
    case 0x80: case 0x81: case 0x83: /* add, sub, cmp or and, with a constant */
        decoder->at += code == 0x81 ? immediate_bytes : 1;
        if (decoder->extension == 0 || decoder->extension == 5)
            return second && play(decoder, ROLE_COMPUTES, second, second);
        return decoder->extension == 7 ||
               (decoder->extension == 4 && second && use(decoder, second, second));
    case 0xf6: case 0xf7: /* test with a constant */
        decoder->at += code & 1 ? immediate_bytes : 1;
        return decoder->extension == 0;
    default:
        return false;
    }
    // clang-format on
}

/* Those for 16 bits, padding, atomic operations and floating point. */
static bool is_prefix(uint8_t byte)
{
    return byte == 0x66 || byte == 0x2e || byte == 0xf0 || byte == 0xf2 || byte == 0xf3;
}

static bool decode(const struct code_window *code, int at, struct instruction *out)
{
    if (at < 0 || at > CODE_WINDOW_BYTES - LONGEST_INSTRUCTION)
        return false;
    *out = (struct instruction){.target = -1};
    struct decoder decoder = {code->bytes, at, .out = out};
    int immediate_bytes = 4;
    for (; decoder.at < at + 3 && is_prefix(code->bytes[decoder.at]); decoder.at++)
        immediate_bytes = code->bytes[decoder.at] == 0x66 ? 2 : immediate_bytes;
    if (code->bytes[decoder.at] >> 4 == 4)
        decoder.rex = code->bytes[decoder.at++];
    bool is_known = decode_operation(&decoder, code->bytes[decoder.at++], immediate_bytes);
    out->start = at;
    out->end = decoder.at;
    return is_known;
}

/* A loop that walks a list hands a register from each turn to the next. In a wait, every register
 * that it changes is soon made anew from those that it does not. */
static bool only_waits(const struct instruction *loop, int length)
{
    unsigned carried = 0;
    bool loads = false;
    for (int i = 0; i < length; i++) {
        carried |= loop[i].writes;
        loads |= loop[i].loads;
    }
    for (int i = 0; i < 2 * length; i++) {
        const struct instruction *step = &loop[i % length];
        carried = step->reads & carried ? carried | step->writes : carried & ~step->writes;
    }
    return loads && !carried;
}

/* An atomic operation is slow even when it succeeds, so the sample comes just after it either way.
 * The registers tell whether it will be tried again. */
static bool has_lost_race(const struct instruction *loop, int length,
                          const struct sampled_registers *registers)
{
    const struct instruction *attempt = &loop[length - 1];
    for (int i = 0; i < length; i++)
        if (loop[i].writes & attempt->address)
            return false;
    if (attempt->role == ROLE_SWAPS_IF_EQUAL)
        return !(registers->flags & ZERO_FLAG);
    int number = __builtin_ctz(attempt->writes);
    if (length < 3 || loop[0].tested != attempt->writes || number >= KNOWN_REGISTERS ||
        (loop[1].condition != IF_ZERO && loop[1].condition != IF_NOT_ZERO))
        return false;
    bool is_zero = !(registers->general[number] & loop[0].tested_bits);
    bool jumps = is_zero == (loop[1].condition == IF_ZERO);
    return loop[2].start == (jumps ? loop[1].target : loop[1].end);
}

static bool is_wait(const struct instruction *loop, int length,
                    const struct sampled_registers *registers)
{
    bool has[ROLE_SWAPS_IF_EQUAL + 1] = {0};
    for (int i = 0; i < length; i++)
        has[loop[i].role] = true;
    if (has[ROLE_EXCHANGES] || has[ROLE_SWAPS_IF_EQUAL])
        return loop[length - 1].role >= ROLE_EXCHANGES && has_lost_race(loop, length, registers);
    return has[ROLE_PAUSES] || (!has[ROLE_COMPUTES] && only_waits(loop, length));
}

bool instructions_spin(const struct code_window *code, const struct sampled_registers *registers)
{
    /* A timer's interrupt is served after the slow instruction. */
    const uint8_t *sampled = code->bytes + CODE_WINDOW_MIDDLE;
    if (memcmp(sampled - 2, "\xf3\x90", 2) == 0 || memcmp(sampled, "\xf3\x90", 2) == 0)
        return true;
    /* Tries each path from here. `ways` counts the ways on from an instruction that were tried. */
    struct instruction path[LONGEST_LOOP];
    int ways[LONGEST_LOOP] = {0};
    for (int length = decode(code, CODE_WINDOW_MIDDLE, path); length > 0;) {
        const struct instruction *last = &path[length - 1];
        int way = ways[length - 1]++;
        int next = way == 0 ? last->target : last->always_jumps ? -1 : last->end;
        if (way > 1)
            length--;
        else if (next == CODE_WINDOW_MIDDLE && is_wait(path, length, registers))
            return true;
        else if (next != CODE_WINDOW_MIDDLE && length < LONGEST_LOOP &&
                 decode(code, next, &path[length]))
            ways[length++] = 0;
    }
    return false;
}

int instructions_call_number(const struct code_window *code)
{
    const uint8_t *call = code->bytes + CODE_WINDOW_MIDDLE - 2;
    if (memcmp(call, "\x0f\x05", 2) != 0)
        return -1;
    /* mov eax, NUMBER. With a prefix, it is another register. */
    for (const uint8_t *at = call - 5; at >= call - CALL_SETUP_BYTES; at--)
        if (at[0] == 0xb8 && at[-1] != 0x41 && at[2] <= 1 && !at[3] && !at[4])
            return at[1] | at[2] << 8;
    return -1;
}
