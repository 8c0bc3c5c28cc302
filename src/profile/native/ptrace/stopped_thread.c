#include "profile/native/ptrace/stopped_thread.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "base/file.h"
#include "kernel/mapped_file.h"

/* x86-64 lets a function use this much below its stack pointer. */
#define RED_ZONE_BYTES 128
/* The stack of a goroutine or a fibre has little room, and no guard page. */
#define MOST_DATA_BYTES 256
/* For the helper, at the end of the vDSO's last page. */
#define HELPER_ROOM_BYTES 64

/* What the helper restores after its call. The stack pointer points to it meanwhile. */
struct helper_frame {
    uint64_t arguments[CALL_ARGUMENTS], sum, number, pc, sp;
};

/* The helper is the code that makes an added call in the thread. It starts with the system call,
 * adds that result to the sum so far, and returns to where the thread was stopped.
 * Its labels are hidden, since aarch64's linker gives a section's local labels one entry in the
 * GOT. */
__attribute__((visibility("hidden"))) extern const char ptrace_helper_start[], ptrace_helper_end[];
#define HELPER(code)                                                                               \
    __asm__(".pushsection .rodata\n.balign 8\nptrace_helper_start:\n" code                         \
            "ptrace_helper_end:\n.popsection")

static bool transfer(const struct stopped_thread *thread, enum __ptrace_request request, long set,
                     void *values, size_t bytes)
{
    struct iovec place = {values, bytes};
    return ptrace(request, thread->id, set, &place) == 0 && place.iov_len == bytes;
}

static void write_registers(struct stopped_thread *thread)
{
    transfer(thread, PTRACE_SETREGSET, NT_PRSTATUS, &thread->registers, sizeof thread->registers);
}

static bool peek_all(const struct stopped_thread *thread, uint64_t address, void *out, size_t bytes)
{
    return stopped_thread_peek(thread, address, out, bytes) == bytes;
}

static bool is_call_instruction(const struct stopped_thread *thread, uint64_t address);

#if defined(__x86_64__)

/* Every system call overwrites %rcx, so the program expects nothing of it. */
HELPER("syscall\n"
       "test %rax, %rax\n"
       "jns 1f\n"
       "xor %eax, %eax\n"
       "1: add %rbx, %rax\n"
       "pop %rdi; pop %rsi; pop %rdx; pop %r10; pop %r8; pop %r9\n"
       "pop %rbx; pop %rcx; pop %rcx; pop %rsp\n"
       "jmp *%rcx\n");

#define CALL_INSTRUCTION_BYTES 2
#define PC(thread) ((thread)->registers.rip)
#define SP(thread) ((thread)->registers.rsp)
#define SUM(thread) ((thread)->registers.rbx)
/* With this result, the kernel repeats a call unless a handler runs, and else makes it EINTR. */
#define ERESTARTNOHAND 514
/* Registers of a 32-bit process come in another size, but 64-bit ones can run such code too. */
#define CODE_SEGMENT_64 0x33

struct registers stopped_thread_registers(const struct stopped_thread *thread)
{
    const struct user_regs_struct *r = &thread->registers;
    return (struct registers){{r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
                               r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
                               r->rip}};
}

bool stopped_thread_is_in_kernel(const struct stopped_thread *thread)
{
    return (int64_t)thread->registers.orig_rax >= 0;
}

static struct system_call call_in_registers(const struct stopped_thread *thread)
{
    const struct user_regs_struct *r = &thread->registers;
    return (struct system_call){
        (int64_t)r->orig_rax, (int64_t)r->rax, {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}};
}

bool stopped_thread_last_call(const struct stopped_thread *thread, struct system_call *out)
{
    *out = call_in_registers(thread);
    return stopped_thread_is_in_kernel(thread) && thread->registers.cs == CODE_SEGMENT_64 &&
           is_call_instruction(thread, PC(thread) - CALL_INSTRUCTION_BYTES);
}

void stopped_thread_repeat_call(struct stopped_thread *thread, const struct system_call *call)
{
    struct user_regs_struct *r = &thread->registers;
    unsigned long long *places[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        *places[i] = call->arguments[i];
    r->orig_rax = (uint64_t)call->number;
    r->rax = (uint64_t)-ERESTARTNOHAND;
    write_registers(thread);
}

#else

/* The way back needs two registers. x16 and x17 are the linker's, for its veneers. */
HELPER("svc #0\n"
       "bic x0, x0, x0, asr #63\n"
       "add x0, x0, x19\n"
       "ldp x1, x2, [sp, #8]\n"
       "ldp x3, x4, [sp, #24]\n"
       "ldp x5, x19, [sp, #40]\n"
       "ldr x8, [sp, #56]\n"
       "ldp x17, x16, [sp, #64]\n"
       "mov sp, x16\n"
       "ret x17\n");

#define CALL_INSTRUCTION_BYTES 4
#define PC(thread) ((thread)->registers.pc)
#define SP(thread) ((thread)->registers.sp)
#define SUM(thread) ((thread)->registers.regs[19])
#define NUMBER_REGISTER 8
/* PTRACE_GET_SYSCALL_INFO and the start of its answer, which glibc 2.28 lacks. */
#define GET_SYSCALL_INFO 0x420e
struct call_info {
    uint64_t kind_and_architecture, pc, sp, number, first_argument;
};

struct registers stopped_thread_registers(const struct stopped_thread *thread)
{
    struct registers result;
    memcpy(result.values, thread->registers.regs, sizeof thread->registers.regs);
    result.values[REGISTER_SP] = SP(thread);
    result.values[REGISTER_PC] = PC(thread);
    return result;
}

/* By the time of a stop, this kernel has forgotten the call. It has also moved the program counter
 * back if it will repeat the call. */
bool stopped_thread_is_in_kernel(const struct stopped_thread *thread)
{
    return is_call_instruction(thread, PC(thread) - CALL_INSTRUCTION_BYTES) ||
           is_call_instruction(thread, PC(thread));
}

static struct system_call call_in_registers(const struct stopped_thread *thread)
{
    const unsigned long long *x = thread->registers.regs;
    return (struct system_call){
        (int64_t)x[NUMBER_REGISTER], (int64_t)x[0], {x[0], x[1], x[2], x[3], x[4], x[5]}};
}

/* A thread that returns from a handler looks as if it returned from the call that the signal had
 * interrupted. But the kernel has left a frame record below its stack pointer. */
static bool may_return_from_handler(const struct stopped_thread *thread)
{
    uint64_t record[2];
    return peek_all(thread, SP(thread) - sizeof record, record, sizeof record) &&
           memcmp(record, &thread->registers.regs[REGISTER_FP], sizeof record) == 0;
}

/* The kernel shows its copy only for a thread in a call, so the call's number is put back for a
 * moment. Recent kernels replace the copy with the result when that is done. */
static bool read_first_argument_before_5_3(const struct stopped_thread *thread,
                                           struct system_call *call)
{
    int number = (int)call->number, none = -1;
    if (!transfer(thread, PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL, &number, sizeof number))
        return false;
    char *line = file_read_line("/proc/%d/task/%d/syscall", thread->pid, thread->id), *rest;
    transfer(thread, PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL, &none, sizeof none);
    bool is_known = line && strtol(line, &rest, 10) == number;
    if (is_known)
        call->arguments[0] = strtoull(rest, NULL, 16);
    free(line);
    return is_known;
}

static uint64_t read_signal_set(const struct buffer *status, const char *key)
{
    const char *line = strstr(status->bytes, key);
    return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

static bool will_run_handler(const struct stopped_thread *thread)
{
    struct buffer status = {0};
    siginfo_t stop;
    bool will = true;
    if (ptrace(PTRACE_GETSIGINFO, thread->id, 0L, &stop) == 0 &&
        file_read(&status, "/proc/%d/task/%d/status", thread->pid, thread->id)) {
        uint64_t pending =
            read_signal_set(&status, "\nSigPnd:") | read_signal_set(&status, "\nShdPnd:");
        if (stop.si_code >> 8 != PTRACE_EVENT_STOP)
            pending |= UINT64_C(1) << (stop.si_signo - 1);
        will = pending & ~read_signal_set(&status, "\nSigBlk:") &
               read_signal_set(&status, "\nSigCgt:");
    }
    buffer_free(&status);
    return will;
}

/* The result has overwritten it. The kernel shows its own copy at a stop for seccomp, which it
 * knows only by the stop's code. */
static bool read_first_argument(const struct stopped_thread *thread, struct system_call *call)
{
    struct call_info info;
    siginfo_t stop, changed;
    if (ptrace(GET_SYSCALL_INFO, thread->id, sizeof info, &info) < 0)
        return errno == EIO && read_first_argument_before_5_3(thread, call);
    /* If we died now, a handler would get the wrong code. It ends the call anyway. */
    if (ptrace(PTRACE_GETSIGINFO, thread->id, 0L, &stop) != 0 ||
        (stop.si_code >> 8 != PTRACE_EVENT_STOP && will_run_handler(thread)))
        return false;
    changed = stop;
    changed.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
    bool is_known = ptrace(PTRACE_SETSIGINFO, thread->id, 0L, &changed) == 0 &&
                    ptrace(GET_SYSCALL_INFO, thread->id, sizeof info, &info) >= (long)sizeof info;
    ptrace(PTRACE_SETSIGINFO, thread->id, 0L, &stop);
    if (is_known)
        call->arguments[0] = info.first_argument;
    return is_known;
}

bool stopped_thread_last_call(const struct stopped_thread *thread, struct system_call *out)
{
    *out = call_in_registers(thread);
    return is_call_instruction(thread, PC(thread) - CALL_INSTRUCTION_BYTES) &&
           !may_return_from_handler(thread) && read_first_argument(thread, out);
}

/* This kernel decided before the stop whether to repeat the call, so we must look for handlers. To
 * the thread, a later signal comes before the call, so it gets back the mask that it had then. */
void stopped_thread_repeat_call(struct stopped_thread *thread, const struct system_call *call)
{
    uint64_t mask;
    if (will_run_handler(thread))
        return;
    if (ptrace(PTRACE_GETSIGMASK, thread->id, sizeof mask, &mask) == 0)
        ptrace(PTRACE_SETSIGMASK, thread->id, sizeof mask, &mask);
    memcpy(thread->registers.regs, call->arguments, sizeof call->arguments);
    thread->registers.regs[NUMBER_REGISTER] = (uint64_t)call->number;
    PC(thread) -= CALL_INSTRUCTION_BYTES;
    write_registers(thread);
}

#endif

bool stopped_thread_read(struct stopped_thread *out, pid_t pid, pid_t id)
{
    *out = (struct stopped_thread){.pid = pid, .id = id};
    return transfer(out, PTRACE_GETREGSET, NT_PRSTATUS, &out->registers, sizeof out->registers);
}

static struct iovec remote(uint64_t address, size_t bytes)
{
    return (struct iovec){(void *)address, bytes}; // NOLINT(performance-no-int-to-ptr)
}

size_t stopped_thread_peek(const struct stopped_thread *thread, uint64_t address, void *out,
                           size_t bytes)
{
    struct iovec here = {out, bytes}, there = remote(address, bytes);
    ssize_t count = process_vm_readv(thread->id, &here, 1, &there, 1, 0);
    return count < 0 ? 0 : (size_t)count;
}

static bool poke(const struct stopped_thread *thread, uint64_t address, const void *data,
                 size_t bytes)
{
    struct iovec here = {(void *)data, bytes}, there = remote(address, bytes);
    return !bytes || process_vm_writev(thread->id, &here, 1, &there, 1, 0) == (ssize_t)bytes;
}

static bool has_helper_bytes(const struct stopped_thread *thread, uint64_t address, size_t bytes)
{
    char code[HELPER_ROOM_BYTES];
    return peek_all(thread, address, code, bytes) && memcmp(code, ptrace_helper_start, bytes) == 0;
}

static bool is_call_instruction(const struct stopped_thread *thread, uint64_t address)
{
    return has_helper_bytes(thread, address, CALL_INSTRUCTION_BYTES);
}

static size_t helper_bytes(void)
{
    return (uintptr_t)ptrace_helper_end - (uintptr_t)ptrace_helper_start;
}

static bool is_in_helper(const struct stopped_thread *thread)
{
    return has_helper_bytes(thread, PC(thread) - CALL_INSTRUCTION_BYTES, helper_bytes());
}

static uint64_t find_vdso_end(const struct stopped_thread *thread)
{
    struct buffer maps = {0};
    struct mapped_code code;
    uint64_t end = 0;
    file_read(&maps, "/proc/%d/task/%d/maps", thread->pid, thread->id);
    for (struct text rest = buffer_text(&maps); mapped_code_next(&rest, &code);)
        if (strcmp(code.file.path, MAPPED_FILE_VDSO) == 0)
            end = code.end;
    buffer_free(&maps);
    return end;
}

/* The vDSO is padded with zeros to whole pages. The write gives the process its own copy of that
 * page, as a debugger's breakpoint does. Returns 0 if there is no room. */
static uint64_t install_helper(const struct stopped_thread *thread)
{
    uint64_t wanted[HELPER_ROOM_BYTES / sizeof(uint64_t)] = {0}, found[COUNT_OF(wanted)];
    uint64_t end = find_vdso_end(thread), address = end - HELPER_ROOM_BYTES;
    memcpy(wanted, ptrace_helper_start, helper_bytes());
    if (!end || !peek_all(thread, address, found, sizeof found))
        return 0;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (found[i] && found[i] != wanted[i])
            return 0;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (found[i] != wanted[i] &&
            ptrace(PTRACE_POKETEXT, thread->id, address + i * sizeof *wanted, wanted[i]) != 0)
            return 0;
    return address;
}

/* An added call that is cut short in turn keeps its frame, so the stack does not grow. */
uint64_t stopped_thread_data_address(const struct stopped_thread *thread, size_t bytes)
{
    return is_in_helper(thread) ? SP(thread) + sizeof(struct helper_frame)
                                : (SP(thread) - RED_ZONE_BYTES - bytes) & ~UINT64_C(15);
}

static bool enter_helper(struct stopped_thread *thread, uint64_t frame_address)
{
    struct system_call before = call_in_registers(thread);
    struct helper_frame frame = {
        .sum = SUM(thread), .number = (uint64_t)before.number, .pc = PC(thread), .sp = SP(thread)};
    memcpy(frame.arguments, before.arguments, sizeof frame.arguments);
    uint64_t helper = install_helper(thread);
    if (!helper || !poke(thread, frame_address, &frame, sizeof frame))
        return false;
    PC(thread) = helper + CALL_INSTRUCTION_BYTES;
    SP(thread) = frame_address;
    SUM(thread) = 0;
    return true;
}

void stopped_thread_add_call(struct stopped_thread *thread, const struct system_call *call,
                             const void *data, size_t bytes)
{
    uint64_t address = stopped_thread_data_address(thread, bytes);
    if (bytes > MOST_DATA_BYTES || !poke(thread, address, data, bytes) ||
        (!is_in_helper(thread) && !enter_helper(thread, address - sizeof(struct helper_frame))))
        return;
    SUM(thread) += (uint64_t)call->result;
    stopped_thread_repeat_call(thread, call);
}
