/* The order in which `push` sends its files. */
#pragma once

#include <stddef.h>

/* Sorts many files by the day on which they start, and keeps their order within a day. An insert
 * makes a part for each day in it, and each part costs the server tens of milliseconds. */
void file_order_by_day(const char **paths, size_t count);
