#include "collect/job/page_events.h"

#include <unistd.h>

#include "base/file.h"

struct page_events page_events_read(const char *root)
{
    static const char *const keys[] = {"thp_fault_alloc", "thp_collapse_alloc", "thp_file_alloc"};
    struct page_events events = {0};
    struct buffer vmstat = {0};
    int64_t count;
    file_read(&vmstat, "%s/proc/vmstat", root);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_keyed_integer(buffer_text(&vmstat), keys[i], &count))
            events.huge_pages += count;
    if (text_keyed_integer(buffer_text(&vmstat), "pglazyfree", &count))
        events.lazily_freed_bytes = count * sysconf(_SC_PAGESIZE);
    buffer_free(&vmstat);
    return events;
}
