#include "cluster/agent/file_names.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/file.h"
#include "base/number.h"

#define DATE_FORMAT "%Y%m%dT%H%M%S."

/* -1 if the name has none. */
static int64_t time_in_name_ms(const char *name)
{
    struct tm parts = {0};
    const char *dash = strrchr(name, '-');
    const char *rest = dash ? strptime(dash + 1, DATE_FORMAT, &parts) : NULL;
    return rest ? timegm(&parts) * 1000 + strtol(rest, NULL, 10) % 1000 : -1;
}

void file_names_load(struct file_names *names, const char *folder)
{
    string_list paths = file_list_paths(FILE_NAMES_PATTERN, "%s", folder);
    EACH (path, paths)
        *ARRAY_ADD(names->times_ms) = time_in_name_ms(*path);
    string_list_free(&paths);
}

char *file_names_add(struct file_names *names, const char *stem, int64_t now_ms)
{
    int64_t time_ms =
        names->latest_ms - now_ms < 1000 ? max64(now_ms, names->latest_ms + 1) : now_ms;
    while (ARRAY_HAS(names->times_ms, time_ms))
        time_ms++;
    *ARRAY_ADD(names->times_ms) = names->latest_ms = time_ms;
    struct tm parts;
    char date[32];
    strftime(date, sizeof date, DATE_FORMAT, gmtime_r(&(time_t){time_ms / 1000}, &parts));
    return alloc_format("%s-%s%03dZ.jvr", stem, date, (int)(time_ms % 1000));
}

void file_names_remove(struct file_names *names, const char *name)
{
    int64_t time_ms = time_in_name_ms(name);
    ARRAY_KEEP(other, names->times_ms, *other != time_ms);
}
