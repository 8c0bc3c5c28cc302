#include "base/humanize.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"

static const struct phrase unknown = {"(unknown)"};

struct phrase humanize_number(double value, int decimals)
{
    struct phrase out;
    if (!(fabs(value) < 1e18)) {
        snprintf(out.text, sizeof out.text, isnan(value) ? "NaN" : "%g", value);
        return out;
    }
    size_t length = (size_t)snprintf(out.text, sizeof out.text, "%.*f", decimals, value);
    while (decimals && out.text[length - 1] == '0')
        length--;
    out.text[length - (out.text[length - 1] == '.')] = '\0';
    return out;
}

struct phrase humanize_amount(double value)
{
    return humanize_number(value, value >= 100 ? 0 : value >= 10 ? 1 : value >= 0.1 ? 2 : 3);
}

struct phrase humanize_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    if (isnan(bytes))
        return unknown;
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    struct phrase out;
    snprintf(out.text, sizeof out.text, "%.32s %s", humanize_amount(bytes).text, units[unit]);
    return out;
}

struct phrase humanize_duration(double seconds)
{
    if (isnan(seconds))
        return unknown;
    struct phrase out;
    double whole = round(seconds);
    if (!(seconds >= 100))
        snprintf(out.text, sizeof out.text, "%.32s s", humanize_amount(seconds).text);
    else if (whole < 3600)
        snprintf(out.text, sizeof out.text, "%.0f min %.0f s", floor(whole / 60), fmod(whole, 60));
    else
        snprintf(out.text, sizeof out.text, "%.15g h %.0f min", floor(whole / 3600),
                 floor(fmod(whole, 3600) / 60));
    return out;
}

struct phrase humanize_energy(double joules)
{
    if (isnan(joules))
        return unknown;
    struct phrase out;
    double per_unit = joules < 3600 ? 1 : joules < 3.6e6 ? 3600 : 3.6e6;
    snprintf(out.text, sizeof out.text, "%.32s %s", humanize_amount(joules / per_unit).text,
             per_unit == 1      ? "J"
             : per_unit == 3600 ? "Wh"
                                : "kWh");
    return out;
}

struct phrase humanize_utc_time(double epoch_s)
{
    struct phrase out = {""};
    struct tm parts;
    if (fabs(epoch_s) < 0x1p40 && gmtime_r(&(time_t){(time_t)epoch_s}, &parts))
        strftime(out.text, sizeof out.text, "%FT%TZ", &parts);
    return out;
}

struct phrase humanize_time(double epoch_s, const char *format)
{
    struct phrase out = {""};
    time_t when = fabs(epoch_s) < 1e15 ? (time_t)epoch_s : 0;
    struct tm local;
    if (localtime_r(&when, &local))
        strftime(out.text, sizeof out.text, format, &local);
    return out;
}
