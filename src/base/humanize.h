/* Numbers as people read them. The results are values, so they need no freeing. */
#pragma once

struct phrase {
    char text[48];
};

struct phrase humanize_bytes(double bytes);
struct phrase humanize_duration(double seconds);
struct phrase humanize_energy(double joules);
/* Local time, in a format of strftime. */
struct phrase humanize_time(double epoch_s, const char *format)
    __attribute__((format(strftime, 2, 0)));
/* As in 2026-01-31T12:00:00Z; "" for NaN. */
struct phrase humanize_utc_time(double epoch_s);
/* With at most this many decimals, and no trailing zeros or exponent. */
struct phrase humanize_number(double value, int decimals);
/* To about three digits. */
struct phrase humanize_amount(double value);
