#include "cluster/server/arguments.h"

#include <math.h>
#include <string.h>
#include <time.h>

#define MINUTE_S INT64_C(60)
#define HOUR_S (60 * MINUTE_S)
#define DAY_S (24 * HOUR_S)
#define DEFAULT_POINTS 300

bool arguments_check(const struct request *request, const char *known, struct reply *reply)
{
    EACH (argument, request->arguments)
        if (!text_list_has(text_of(known), ' ', argument->name))
            return reply_with_error(reply, HTTP_BAD_REQUEST,
                                    "unknown argument \"%.80s\"; this route takes %s",
                                    argument->name, *known ? known : "none");
    return true;
}

bool arguments_number(const struct request *request, const char *name, double least, double most,
                      double *value, struct reply *reply)
{
    const char *text = fields_find(&request->arguments, name);
    if (!text)
        return true;
    char *end;
    *value = strtod(text, &end);
    return (*text && !*end && *value >= least && *value <= most) ||
           reply_with_error(reply, HTTP_BAD_REQUEST, "%s must be a number from %.0f to %.0f", name,
                            least, most);
}

/* Seconds since 1970, "now", or such as "now-15m". -1 for anything else. */
static int64_t parse_time(const char *text, int64_t now_s)
{
    static const char units[] = "smhdw";
    static const int64_t unit_s[] = {1, MINUTE_S, HOUR_S, DAY_S, 7 * DAY_S};
    struct text rest = text_of(text);
    if (text_equals(rest, "now"))
        return now_s;
    bool is_relative = text_skip_prefix(&rest, "now-");
    size_t digits = strspn(rest.start, "0123456789");
    if (!digits || digits > 10 || rest.length != digits + is_relative)
        return -1;
    int64_t number = strtoll(rest.start, NULL, 10);
    if (!is_relative)
        return number;
    const char *unit = strchr(units, rest.start[digits]);
    return unit ? now_s - number * unit_s[unit - units] : -1;
}

static bool read_time(const struct request *request, const char *name, const char *otherwise,
                      int64_t now_s, int64_t *out, struct reply *reply)
{
    const char *text = fields_find(&request->arguments, name);
    *out = parse_time(text ? text : otherwise, now_s);
    return *out >= 0 ||
           reply_with_error(
               reply, HTTP_BAD_REQUEST,
               "%s must be seconds since 1970, now, or such as now-15m, in s, m, h, d or w", name);
}

static void read_all(const struct request *request, const char *name, string_list *out)
{
    EACH (argument, request->arguments)
        if (strcmp(argument->name, name) == 0 && *argument->value)
            *ARRAY_ADD(*out) = alloc_string(argument->value);
}

static bool check_scope(const struct scope *scope, struct reply *reply)
{
    struct error why;
    return scope_check(scope, &why) || reply_with_error(reply, HTTP_BAD_REQUEST, "%s", why.text);
}

bool arguments_scope(const struct request *request, struct scope *out, struct reply *reply)
{
    const char *job = fields_find(&request->arguments, "job");
    int64_t now_s = time(NULL);
    *out = (struct scope){.job = job && *job ? job : NULL, .asked_ns = request->asked_ns};
    read_all(request, "host", &out->hosts);
    read_all(request, "gpu", &out->gpus);
    if (!read_time(request, "from", "now-1h", now_s, &out->from_s, reply) ||
        !read_time(request, "to", "now", now_s, &out->to_s, reply))
        return false;
    return check_scope(out, reply);
}

bool arguments_steps(const struct request *request, struct scope *scope, struct reply *reply)
{
    double points = DEFAULT_POINTS, step_s = NAN;
    if (!arguments_number(request, "points", 1, STORE_MAX_STEPS / 2.0, &points, reply) ||
        !arguments_number(request, "step", 0, STORE_MAX_DAYS * DAY_S, &step_s, reply))
        return false;
    if (isnan(step_s))
        scope_fit_steps(scope, (int64_t)points, 1);
    else
        scope->step_s = (int64_t)ceil(step_s);
    return check_scope(scope, reply);
}
