/* Option values with units. A mistake is a usage error, which names the flag. */
#pragma once

#include <stdint.h>

/* As in 90s, 30m, 12h, 7d or 2w; from a second to 100 years. */
int64_t amounts_parse_time_ns(const char *text, const char *flag);
/* As in 500M, 2G, 2GB or 2GiB, all in powers of 1024. A bare number is bytes. */
int64_t amounts_parse_bytes(const char *text, const char *flag, int64_t least);
