#include "collect/spin/go_locks.h"

#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

/* As in runtime/sema.go. Each slot is padded to a cache line, whose size depends on the CPU. */
#define SLOTS 251
#define MOST_SLOT_BYTES 256
/* After a sign of contention, it takes this many looks without one. */
#define LOOKS_AFTER_CONTENTION 6

struct slot {
    uint64_t lock, first_waiter; /* a waiter starts with the address of its goroutine */
    uint32_t waiters;
};

static bool read_at(int memory_fd, uint64_t address, void *out, size_t bytes)
{
    return address <= INT64_MAX && pread(memory_fd, out, bytes, (off_t)address) == (ssize_t)bytes;
}

/* WaitGroup.Wait queues here too, but alone, and it is the same goroutine at each look. */
void go_locks_look(struct go_locks *locks, int memory_fd, struct code_range table)
{
    uint64_t slot_bytes = (table.end - table.start) / SLOTS, waiters = 0;
    if (slot_bytes < sizeof(struct slot) || slot_bytes > MOST_SLOT_BYTES)
        return;
    char *slots = alloc_zeroed(SLOTS, slot_bytes);
    bool is_read = read_at(memory_fd, table.start, slots, SLOTS * slot_bytes), has_queue = false;
    for (size_t i = 0; is_read && i < SLOTS; i++) {
        struct slot slot;
        uint64_t goroutine;
        memcpy(&slot, slots + i * slot_bytes, sizeof slot);
        has_queue |= slot.waiters >= 2;
        if (slot.first_waiter &&
            read_at(memory_fd, slot.first_waiter, &goroutine, sizeof goroutine))
            waiters += goroutine;
    }
    free(slots);
    if (!is_read)
        return;
    bool have_changed = waiters && locks->waiters && waiters != locks->waiters;
    locks->calm_looks =
        has_queue || have_changed ? 1 - LOOKS_AFTER_CONTENTION : locks->calm_looks + 1;
    if (waiters)
        locks->waiters = waiters;
}

bool go_locks_are_free(const struct go_locks *locks)
{
    return locks->calm_looks > 0;
}
