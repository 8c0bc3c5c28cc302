/* The node's counts of events that change what a process's resident size means. */
#pragma once

#include <stdint.h>

/* Since boot; 0 if unknown. */
struct page_events {
    int64_t huge_pages;         /* transparent ones that were handed out */
    int64_t lazily_freed_bytes; /* with MADV_FREE */
};

struct page_events page_events_read(const char *root);
