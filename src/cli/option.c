#include "cli/option.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/humanize.h"

#define LONGEST_SECONDS (100 * 365.0 * 86400)
#define MOST_BYTES 0x1p60

void option_list_add(option_list *list, const struct cli_option *table)
{
    for (const struct cli_option *row = table; row && (row->help || row->place.group); row++) {
        if (row->help)
            *ARRAY_ADD(*list) = row;
        else
            for (const struct cli_option *member = row->place.group; member->help; member++)
                *ARRAY_ADD(*list) = member;
    }
}

char *option_spell_choices(const char *const *words, const char *prefix)
{
    struct buffer list = {0};
    for (size_t i = 0; words[i]; i++)
        buffer_printf(&list, "%s%s%s", !i ? "" : words[i + 1] ? ", " : " or ", prefix, words[i]);
    return list.bytes;
}

bool option_parse_text(const struct cli_option *option, const char *text, struct error *why)
{
    if (!*text && option->kind != WORD_OTHER && !option->may_be_empty)
        return error_set(why, "the %s's name is empty",
                         option->kind == WORD_FILE ? "file" : "folder");
    *option->place.text = text;
    return true;
}

bool option_parse_list(const struct cli_option *option, const char *text, struct error *why)
{
    (void)why;
    *ARRAY_ADD(*option->place.list) = text;
    return true;
}

/* -1 if it is none of the choices. */
static int find_choice(const struct cli_option *option, const char *text, struct error *why)
{
    for (int i = 0; option->words[i]; i++)
        if (strcmp(text, option->words[i]) == 0)
            return i;
    char *choices = option_spell_choices(option->words, "");
    error_set(why, "\"%s\" is unknown; use %s", text, choices);
    free(choices);
    return -1;
}

bool option_parse_choice(const struct cli_option *option, const char *text, struct error *why)
{
    *option->place.text = text;
    return find_choice(option, text, why) >= 0;
}

bool option_parse_index(const struct cli_option *option, const char *text, struct error *why)
{
    int index = find_choice(option, text, why);
    *option->place.index = (unsigned)index;
    return index >= 0;
}

bool option_parse_count(const struct cli_option *option, const char *text, struct error *why)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || end == text || count < (long)option->least || count > (long)option->most)
        return error_set(why, "\"%s\" is not a whole number from %.0f to %.0f", text, option->least,
                         option->most);
    *option->place.count = (int)count;
    return true;
}

static bool read_number(const struct cli_option *option, const char *text, const char *what,
                        double *number, struct error *why)
{
    char *end;
    *number = strtod(text, &end);
    return (!*end && end != text && *number >= option->least && *number <= option->most) ||
           error_set(why, "\"%s\" is not %s from %g to %.0f, such as 2.5", text, what,
                     option->least, option->most);
}

bool option_parse_number(const struct cli_option *option, const char *text, struct error *why)
{
    return read_number(option, text, "a number", option->place.number, why);
}

bool option_parse_seconds(const struct cli_option *option, const char *text, struct error *why)
{
    double seconds;
    if (!read_number(option, text, "a number of seconds", &seconds, why))
        return false;
    *option->place.amount = llround(seconds * (double)NS_PER_SECOND);
    return true;
}

bool option_parse_duration(const struct cli_option *option, const char *text, struct error *why)
{
    static const char units[] = "smhdw";
    static const double unit_seconds[] = {1, 60, 3600, 86400, 7 * 86400};
    char *end;
    double seconds = strtod(text, &end);
    const char *unit = *end && !end[1] ? strchr(units, *end) : NULL;
    seconds *= unit ? unit_seconds[unit - units] : NAN;
    if (!(seconds >= 1 && seconds <= LONGEST_SECONDS))
        return error_set(
            why, "\"%s\" is not a time with its unit, from 1s on, such as 90s, 30m, 12h, 7d or 2w",
            text);
    *option->place.amount = llround(seconds * (double)NS_PER_SECOND);
    return true;
}

bool option_parse_size(const struct cli_option *option, const char *text, struct error *why)
{
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        end += 1 + (strcasecmp(end + 1, "iB") == 0);
    }
    if ((*end && strcasecmp(end, "B") != 0) || !(bytes >= option->least && bytes <= MOST_BYTES))
        return error_set(why, "\"%s\" is not a size from %s on, such as 500M or 2G", text,
                         humanize_bytes(option->least).text);
    *option->place.amount = llround(bytes);
    return true;
}
