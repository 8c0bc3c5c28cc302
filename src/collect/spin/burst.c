#include "collect/spin/burst.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "collect/counters/perf.h"
#include "collect/spin/instructions.h"

#define RING_BYTES (32 * KIB)
/* Enough to reach from the vDSO, libc or libevent to their caller. */
#define STACK_WORDS 44
#define AGREEING_CALLERS 4
#define KEPT_WINDOWS 24

/* Some of the registers in asm/perf_regs.h. The order of their bits is that of `struct sample`. */
#if defined(__x86_64__)
#define REGISTERS UINT64_C(0x37f)
#define REGISTER_NAMES ax, bx, helper, dx, second_argument, first_argument, bp, address, flags
#define READS_INSTRUCTIONS true
#define SAMPLED_REGISTERS_OF(at)                                                                   \
    {                                                                                              \
        {(at)->ax,                                                                                 \
         (at)->helper,                                                                             \
         (at)->dx,                                                                                 \
         (at)->bx,                                                                                 \
         0,                                                                                        \
         (at)->bp,                                                                                 \
         (at)->second_argument,                                                                    \
         (at)->first_argument},                                                                    \
            (at)->flags                                                                            \
    }
/* The instruction `syscall` leaves its return address in rcx. */
#define ENDS_SYSTEM_CALL(sample, kind) ((sample)->helper == (sample)->address)
#define LEAF_CALLER(sample) ((sample)->stack[0])
#define ADDRESS_MASK UINT64_MAX
#elif defined(__aarch64__)
#define REGISTERS (UINT64_C(3) | UINT64_C(1) << 30 | UINT64_C(1) << 32)
#define REGISTER_NAMES first_argument, second_argument, helper, address
#define READS_INSTRUCTIONS false
#define SAMPLED_REGISTERS_OF(at)                                                                   \
    {                                                                                              \
        {0}, 0                                                                                     \
    }
#define ENDS_SYSTEM_CALL(sample, kind) ((kind) == CODE_SERVICE)
#define LEAF_CALLER(sample) ((sample)->helper)
/* Pointer authentication signs return addresses in the bits above these. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#else
/* The kernel refuses to sample no registers. */
#define REGISTERS 0
#define REGISTER_NAMES first_argument, second_argument, helper, address
#define READS_INSTRUCTIONS false
#define SAMPLED_REGISTERS_OF(at)                                                                   \
    {                                                                                              \
        {0}, 0                                                                                     \
    }
#define ENDS_SYSTEM_CALL(sample, kind) false
#define LEAF_CALLER(sample) 0
#define ADDRESS_MASK 0
#endif

struct sample {
    struct perf_event_header header;
    uint64_t cpu_ns, abi, REGISTER_NAMES;
    uint64_t stack_bytes, stack[STACK_WORDS], copied_bytes;
};

#define MOST_SAMPLES (RING_BYTES / (int64_t)sizeof(struct sample) - 1)
_Static_assert(MOST_SAMPLES >= BURST_SAMPLES, "the ring must hold a whole burst");

static size_t mapped_bytes(void)
{
    return (size_t)(getpagesize() + max64(getpagesize(), RING_BYTES));
}

static int open_event(struct perf_event_attr attributes, pid_t thread, bool sees_kernel)
{
    attributes.size = PERF_ATTR_SIZE_VER3;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.disabled = attributes.exclude_hv = true;
    attributes.exclude_kernel = !sees_kernel;
    return (int)syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

int burst_prepare(bool *sees_kernel, struct error *why)
{
    const struct perf_event_attr nothing = {.config = PERF_COUNT_SW_DUMMY};
    int fd = open_event(nothing, 0, true);
    *sees_kernel = fd >= 0;
    if (fd < 0 && (fd = open_event(nothing, 0, false)) < 0)
        perf_explain_refusal("", errno, false, "sampling", why);
    return fd;
}

bool burst_start(struct burst *burst, pid_t thread, int64_t period_ns, bool sees_kernel)
{
    const struct perf_event_attr timer = {
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTERS,
        .sample_stack_user = STACK_WORDS * sizeof(uint64_t),
    };
    *burst = (struct burst){open_event(timer, thread, sees_kernel), NULL, period_ns, sees_kernel};
    if (burst->fd < 0)
        return false;
    burst->ring = mmap(NULL, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, burst->fd, 0);
    if (burst->ring == MAP_FAILED) {
        file_close(&burst->fd);
        errno = ENOMEM; /* the kernel says EPERM when the user has locked too much */
        return false;
    }
    ioctl(burst->fd, PERF_EVENT_IOC_REFRESH, (int)MOST_SAMPLES);
    return true;
}

static bool is_caller(const struct code_map *map, uint64_t word, enum code_kind *kind)
{
    return code_map_find(map, word & ADDRESS_MASK, kind) && *kind != CODE_SERVICE &&
           *kind != CODE_COPY;
}

/* No frame pointer can be counted on, so this searches the stack for addresses of other code. Only
 * a leaf is sure to have its caller's on top. Other frames have holes that still hold addresses
 * from the latest wait, so there the nearest few must all be a runtime's. */
static enum code_kind find_caller(const struct sample *sample, const struct code_map *map,
                                  bool may_be_leaf)
{
    enum code_kind found = CODE_WORK, kind;
    int64_t words = min64((int64_t)(sample->copied_bytes / sizeof(uint64_t)), STACK_WORDS);
    if (may_be_leaf && words && is_caller(map, LEAF_CALLER(sample), &kind))
        return kind;
    for (int64_t i = 0, callers = 0; i < words && callers < AGREEING_CALLERS; i++) {
        if (!is_caller(map, sample->stack[i], &kind))
            continue;
        if (!code_is_runtime(kind))
            return CODE_WORK;
        if (callers++ == 0)
            found = kind;
    }
    return found;
}

/* Most of a burst's samples fall at a few addresses, and a read costs far more than a search. */
struct code_reader {
    int memory_fd;
    size_t reads;
    uint64_t addresses[KEPT_WINDOWS];
    struct code_window windows[KEPT_WINDOWS];
};

static bool read_code(struct code_reader *reader, uint64_t address, struct code_window *out)
{
    for (size_t i = 0; i < reader->reads && i < KEPT_WINDOWS; i++)
        if (reader->addresses[i] == address) {
            *out = reader->windows[i];
            return true;
        }
    if (reader->memory_fd < 0 || pread(reader->memory_fd, out, sizeof *out,
                                       (off_t)(address - CODE_WINDOW_MIDDLE)) != sizeof *out)
        return false;
    size_t place = reader->reads++ % KEPT_WINDOWS;
    reader->addresses[place] = address;
    reader->windows[place] = *out;
    return true;
}

/* Finds the call that the sample ends, and a wait outside the runtimes that are known by name. */
static void read_instructions(const struct sample *sample, struct code_reader *reader,
                              struct sighting *seen)
{
    struct code_window code;
    bool has_code = read_code(reader, sample->address, &code);
    if (seen->ends_system_call)
        seen->call = call_kind_find(has_code ? instructions_call_number(&code) : -1,
                                    sample->first_argument, sample->second_argument);
    const struct sampled_registers registers = SAMPLED_REGISTERS_OF(sample);
    bool waits = seen->ends_system_call
                     ? seen->call == CALL_KIND_YIELD
                     : has_code && !seen->is_in_kernel && instructions_spin(&code, &registers);
    if (seen->kind == CODE_WORK && waits)
        seen->kind = CODE_OWN;
    else if (seen->kind != CODE_WORK && seen->call != CALL_KIND_YIELD)
        seen->call = CALL_KIND_OTHER;
}

static struct sighting classify(const struct sample *sample, const struct code_map *map,
                                struct code_reader *reader)
{
    struct sighting seen = {.is_in_kernel = (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
                                            PERF_RECORD_MISC_KERNEL};
    code_map_find(map, sample->address, &seen.kind);
    seen.ends_system_call = ENDS_SYSTEM_CALL(sample, seen.kind);
    seen.shows_progress = seen.kind == CODE_WORK || seen.kind == CODE_COPY;
    if (seen.kind == CODE_SERVICE || seen.kind == CODE_COPY)
        seen.kind = find_caller(sample, map, seen.kind == CODE_COPY || seen.ends_system_call);
    if (!code_is_runtime(seen.kind))
        seen.kind = CODE_WORK;
    if (READS_INSTRUCTIONS && (seen.kind == CODE_WORK || seen.ends_system_call))
        read_instructions(sample, reader, &seen);
    if (seen.call == CALL_KIND_MESSAGE && map->has[CODE_MPI])
        seen.kind = CODE_MPI;
    return seen;
}

/* The ring never wraps, since we read it only once. */
void burst_finish(struct burst *burst, const struct code_map *map, int memory_fd, struct tally *out)
{
    const struct perf_event_mmap_page *page = burst->ring;
    const struct sample *sample = (const void *)((const char *)page + page->data_offset);
    struct code_reader reader = {.memory_fd = memory_fd};
    int64_t cpu_ns = 0, seen_ns = 0;
    if (read(burst->fd, &cpu_ns, sizeof cpu_ns) != sizeof cpu_ns)
        cpu_ns = 0;
    uint64_t bytes = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    /* Any other record says that the kernel has throttled the timer, which ends the burst. */
    for (; bytes >= sizeof *sample && sample->header.type == PERF_RECORD_SAMPLE &&
           sample->header.size == sizeof *sample;
         bytes -= sizeof *sample, sample++) {
        int64_t periods =
            ((int64_t)sample->cpu_ns - seen_ns + burst->period_ns / 2) / burst->period_ns;
        seen_ns = (int64_t)sample->cpu_ns;
        tally_add(out, classify(sample, map, &reader),
                  burst->sees_kernel ? 0 : at_least_zero(periods - 1));
    }
    if (!bytes && !burst->sees_kernel)
        tally_end(out, at_least_zero(cpu_ns - seen_ns) / burst->period_ns);
    munmap(burst->ring, mapped_bytes());
    file_close(&burst->fd);
}
