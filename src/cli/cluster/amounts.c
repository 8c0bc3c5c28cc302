#include "cli/cluster/amounts.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/humanize.h"
#include "cli/cli.h"

#define LONGEST_SECONDS (100 * 365.0 * 86400)
#define MOST_BYTES 0x1p60

int64_t amounts_parse_time_ns(const char *text, const char *flag)
{
    static const char units[] = "smhdw";
    static const double unit_seconds[] = {1, 60, 3600, 86400, 7 * 86400};
    char *end;
    double seconds = strtod(text, &end);
    const char *unit = *end && !end[1] ? strchr(units, *end) : NULL;
    seconds *= unit ? unit_seconds[unit - units] : NAN;
    if (!(seconds >= 1 && seconds <= LONGEST_SECONDS))
        cli_usage_error(
            "%s takes a time with its unit, from 1s on, such as 90s, 30m, 12h, 7d or 2w, "
            "not \"%s\"",
            flag, text);
    return llround(seconds * (double)NS_PER_SECOND);
}

int64_t amounts_parse_bytes(const char *text, const char *flag, int64_t least)
{
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        end += 1 + (strcasecmp(end + 1, "iB") == 0);
    }
    if ((*end && strcasecmp(end, "B") != 0) || !(bytes >= (double)least && bytes <= MOST_BYTES))
        cli_usage_error("%s takes a size from %s on, such as 500M or 2G, not \"%s\"", flag,
                        humanize_bytes((double)least).text, text);
    return llround(bytes);
}
