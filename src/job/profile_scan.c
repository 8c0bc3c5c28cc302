#include "job/profile_scan.h"

#include "recording/scanner.h"

struct profile_culprits profile_scan(int fd, bool is_notebook, double wall_seconds,
                                     struct pool *pool)
{
    struct scanner scanner;
    struct error why;
    if (!scanner_borrow(&scanner, fd, "it", &why))
        return (struct profile_culprits){0};
    struct gil_scan *gil = gil_scan_new();
    struct memory_scan *memory = memory_scan_new(is_notebook, wall_seconds);
    for (struct scanned found; scanner_next(&scanner, &found);) {
        gil_scan_take(gil, &found.record);
        memory_scan_take(memory, &found.record);
    }
    scanner_detach(&scanner);
    struct profile_culprits culprits = {.gil = gil_scan_finish(gil, pool)};
    culprits.memory = memory_scan_finish(memory, pool);
    return culprits;
}
