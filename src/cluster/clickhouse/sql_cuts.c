#include "cluster/clickhouse/sql_cuts.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"

const char *sql_stale_hours(const struct sql_scope *scope)
{
    return SQL(scope,
               "%s\nSELECT ts, host FROM `%s`.stale_hours WHERE toInt64(ts) > from_s - %d%s\n"
               "GROUP BY ts, host, token HAVING sum(marks) != 0",
               sql_times(scope), scope->database, SECONDS_PER_HOUR, sql_and_hosts(scope));
}

int cuts_span_s(int part)
{
    return part == MINUTES_PART ? 60 : coarse_spans_s[part - FIRST_COARSE_PART];
}

/* Each part lies within the one before it. A step that would cut its spans leaves it empty. */
void sql_find_cuts(int64_t *cuts, int64_t from_s, int64_t to_s, int64_t step_s, int64_t stale_s)
{
    int64_t *from = cuts, *to = cuts + 2 * SQL_PARTS - 1;
    *from = from_s;
    *to = to_s;
    for (int part = MINUTES_PART; part < SQL_PARTS; part++, to--) {
        int64_t span_s = cuts_span_s(part),
                end_s = part == MINUTES_PART ? to_s : min64(stale_s, to_s);
        *++from = step_s % span_s ? *to : min64((from_s + span_s - 1) / span_s * span_s, *to);
        to[-1] = max64(end_s / span_s * span_s, *from);
    }
}

/* The range then starts with a step, and so does each part that is not empty. Knowing that halves
 * the conditions, and the time that the server takes to plan them. */
static bool has_whole_steps(const struct sql_scope *scope)
{
    return scope->step && scope->widens;
}

/* As sql_find_cuts, for a range that only Grafana knows. */
static const char *define_part(const struct sql_scope *scope, int part)
{
    int span_s = cuts_span_s(part);
    const char *end = SQL(scope, "intDiv(%s, %d) * %d",
                          part == MINUTES_PART ? "to_s" : "fresh_to_s", span_s, span_s);
    if (has_whole_steps(scope))
        return SQL(scope, "greatest(%s * (step_s %% %d = 0), from_s) AS to_%d", end, span_s, part);
    return SQL(
        scope,
        "least(intDiv(from_s + %d, %d) * %d%s, %s) AS from_%d, greatest(%s, from_%d) AS to_%d",
        span_s - 1, span_s, span_s,
        scope->step ? SQL(scope, " + (step_s %% %d != 0) * to_s", span_s) : "",
        part == MINUTES_PART ? "to_s" : SQL(scope, "to_%d", part - 1), part, end, part, part);
}

struct cuts cuts_of(const struct sql_scope *scope, bool is_coarse)
{
    if (scope->cuts)
        return (struct cuts){scope, SQL_PARTS, ""};
    int parts = is_coarse ? SQL_PARTS : FIRST_COARSE_PART;
    struct buffer with = {0};
    buffer_printf(&with, "%s", sql_times(scope));
    if (is_coarse)
        buffer_printf(
            &with,
            ",\nleast(toInt64(assumeNotNull((SELECT if(count() > 0, toUInt32(min(ts)), %" PRIu32
            ") FROM (\n%s\n)))), to_s) AS fresh_to_s",
            UINT32_MAX, sql_stale_hours(scope));
    for (int part = MINUTES_PART; part < parts; part++)
        sql_add_item(&with, ",\n", define_part(scope, part));
    buffer_append_byte(&with, '\n');
    return (struct cuts){scope, parts, sql_keep(scope, with)};
}

static const char *name_cut(const struct cuts *cuts, int place)
{
    if (place < cuts->parts && has_whole_steps(cuts->scope))
        return "from_s";
    int part = place < cuts->parts ? place : 2 * cuts->parts - 1 - place;
    const char *side = place < cuts->parts ? "from" : "to";
    return part ? SQL(cuts->scope, "%s_%d", side, part) : SQL(cuts->scope, "%s_s", side);
}

/* NULL if it is known to be empty. Otherwise an empty piece ends in 1970, so the index shows that
 * it has no rows. The last second is named, since the index knows only the hour. */
static const char *is_in_piece(const struct cuts *cuts, int piece)
{
    const struct sql_scope *scope = cuts->scope;
    if (scope->cuts)
        return scope->cuts[piece] < scope->cuts[piece + 1]
                   ? SQL(scope, "ts >= toDateTime(%" PRId64 ") AND ts <= toDateTime(%" PRId64 ")",
                         scope->cuts[piece], scope->cuts[piece + 1] - 1)
                   : NULL;
    const char *from = name_cut(cuts, piece), *to = name_cut(cuts, piece + 1);
    if (strcmp(from, to) == 0)
        return NULL;
    return SQL(scope,
               "ts >= toDateTime(%s + (%s >= %s)) AND ts <= toDateTime((%s < %s) * (%s - 1))", from,
               from, to, from, to, to);
}

const char *cuts_condition(const struct cuts *cuts, int part)
{
    const char *head = is_in_piece(cuts, part);
    const char *tail =
        part + 1 < cuts->parts ? is_in_piece(cuts, 2 * (cuts->parts - 1) - part) : NULL;
    return SQL(cuts->scope, "%s%s%s", head ? head : "", head && tail ? " OR " : "",
               tail ? tail : "");
}
