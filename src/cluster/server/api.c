#include "cluster/server/api.h"

#include <math.h>
#include <string.h>

#include "cluster/server/absence.h"
#include "cluster/server/arguments.h"
#include "cluster/server/panel_data.h"
#include "cluster/server/saved.h"
#include "insight/fleet.h"
#include "jobvitals/version.h"

#define DEFAULT_LINES 100
#define DEFAULT_JOBS 1000
#define LONGEST_RANGE_S (STORE_MAX_DAYS * INT64_C(86400))

struct call {
    const struct api *api;
    const struct request *request;
    const char *name; /* what follows the route's path */
    struct scope scope;
    struct reply *reply;
};

/* Takes over `content`, which is NULL if the store failed. */
static void reply_from_store(struct call *call, json_t *content, const struct error *why)
{
    if (content)
        reply_with_json(call->reply, HTTP_OK, content);
    else
        reply_with_error(call->reply, HTTP_STORE_FAILURE, "%s", why->text);
}

static void get_settings(struct call *call)
{
    const struct api *api = call->api;
    reply_with_json(call->reply, HTTP_OK,
                    json_pack("{s:s, s:o, s:o, s:o}", "version", JOBVITALS_VERSION,
                              "gpu_hour_price", json_measure(api->gpu_hour_price), "currency",
                              json_printable(api->currency), "dashboards",
                              json_printable(api->saved_folder)));
}

static void get_library(struct call *call)
{
    json_t *panels = json_array();
    EACH (panel, call->api->library->panels)
        json_array_append_new(panels, panel_json(panel));
    reply_with_json(call->reply, HTTP_OK, json_pack("{s:o}", "panels", panels));
}

static void get_range(struct call *call)
{
    reply_with_json(call->reply, HTTP_OK, arguments_describe_scope(&call->scope));
}

static void get_hosts(struct call *call)
{
    struct store *store = call->api->store;
    struct error why;
    double brief = 0;
    if (!arguments_number(call->request, "brief", 0, 1, &brief, call->reply))
        return;
    json_t *hosts = store->methods->hosts(store, &why);
    for (size_t i = 0; brief > 0 && i < json_array_size(hosts); i++) {
        json_t *copy = json_copy(json_array_get(hosts, i));
        reasons_drop(copy, REASONS_UNAVAILABLE);
        json_array_set_new(hosts, i, copy);
    }
    reply_from_store(
        call,
        hosts ? json_pack("{s:o, s:o}", "hosts", hosts, "left_out", store->methods->left_out(store))
              : NULL,
        &why);
}

/* NULL on failure. */
static json_t *explain_absence(struct store *store, const struct panel *panel,
                               const struct scope *scope, struct error *why)
{
    json_t *hosts = store->methods->hosts(store, why);
    json_t *jobs = hosts && scope->job ? store->methods->jobs(store, scope, 1, why) : json_array();
    json_t *out =
        hosts && jobs ? absence_explain(panel, scope, hosts, json_array_get(jobs, 0)) : NULL;
    json_decref(hosts);
    json_decref(jobs);
    return out;
}

static json_t *read_panel(struct call *call, const struct panel *panel, struct line_options options,
                          struct error *why)
{
    struct store *store = call->api->store;
    json_t *out = panel_json(panel), *absence = NULL;
    json_object_update_new(out, arguments_describe_scope(&call->scope));
    bool is_empty;
    if (panel_data_add(out, store, panel, &call->scope, options, &is_empty, why))
        absence = is_empty ? explain_absence(store, panel, &call->scope, why) : json_null();
    if (json_object_set_new(out, "empty", absence) == 0)
        return out;
    json_decref(out);
    return NULL;
}

static void get_panel(struct call *call)
{
    const struct panel *panel = library_find(call->api->library, call->name);
    struct line_options options = {.most_lines = DEFAULT_LINES};
    double fill = 0;
    struct error why;
    if (!panel) {
        reply_with_error(call->reply, HTTP_NOT_FOUND, "the library has no panel \"%.80s\"",
                         call->name);
    } else if (arguments_count(call->request, "limit", STORE_MAX_LINES, &options.most_lines,
                               call->reply) &&
               arguments_number(call->request, "fill", 0, 1, &fill, call->reply) &&
               (!panel_has_lines(panel) ||
                arguments_steps(call->request, &call->scope, call->reply))) {
        options.fills_steps = fill > 0;
        reply_from_store(call, read_panel(call, panel, options, &why), &why);
    }
}

static void get_fleet(struct call *call)
{
    double price = call->api->gpu_hour_price;
    struct error why;
    if (arguments_number(call->request, "price", 0, API_HIGHEST_PRICE, &price, call->reply))
        reply_from_store(call, fleet_json(call->api->store, &call->scope, price, &why), &why);
}

static void get_jobs(struct call *call)
{
    struct store *store = call->api->store;
    size_t limit = DEFAULT_JOBS;
    struct error why;
    if (!arguments_count(call->request, "limit", STORE_MAX_JOBS, &limit, call->reply))
        return;
    json_t *jobs = store->methods->jobs(store, &call->scope, limit, &why);
    json_t *out = jobs ? arguments_describe_scope(&call->scope) : NULL;
    json_object_set_new(out, "jobs", jobs);
    reply_from_store(call, out, &why);
}

/* Up to the latest data, since a node's clock may be ahead of ours. */
static bool widen_to_all_time(struct store *store, struct scope *scope, struct error *why)
{
    json_t *hosts = store->methods->hosts(store, why);
    if (!hosts)
        return false;
    double last_s = (double)scope->to_s;
    for (size_t i = 0; i < json_array_size(hosts); i++)
        last_s = fmax(last_s, json_number_at(json_array_get(hosts, i), "last"));
    json_decref(hosts);
    int64_t furthest_s = scope->to_s + LONGEST_RANGE_S / 2;
    scope->to_s = (int64_t)fmin(last_s, (double)furthest_s) + 1;
    scope->from_s = scope->to_s - LONGEST_RANGE_S;
    return true;
}

static void get_job(struct call *call)
{
    struct store *store = call->api->store;
    struct error why;
    if (!call->scope.job) {
        reply_with_error(call->reply, HTTP_BAD_REQUEST, "give job=ID");
        return;
    }
    json_t *jobs = widen_to_all_time(store, &call->scope, &why)
                       ? store->methods->jobs(store, &call->scope, 1, &why)
                       : NULL;
    if (jobs && !json_array_size(jobs))
        reply_with_error(call->reply, HTTP_NOT_FOUND, "there is no job \"%.200s\"",
                         call->scope.job);
    else
        reply_from_store(call, json_incref(json_array_get(jobs, 0)), &why);
    json_decref(jobs);
}

/* Only names from here become paths. */
static bool find_place(struct call *call, struct saved_place *out)
{
    const struct api *api = call->api;
    const struct saved_place places[] = {{api->saved_folder, "host", &api->library->host_keys},
                                         {api->saved_folder, "job", &api->library->job_keys}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        *out = places[i];
        if (strcmp(call->name, out->name) == 0)
            return true;
    }
    return reply_with_error(call->reply, HTTP_NOT_FOUND, "the dashboards are host and job");
}

static void get_dashboard(struct call *call)
{
    struct saved_place place;
    if (find_place(call, &place))
        reply_with_json(call->reply, HTTP_OK, saved_read(&place));
}

static void put_dashboard(struct call *call)
{
    struct saved_place place;
    if (!find_place(call, &place))
        return;
    const char *type = fields_find(&call->request->headers, "Content-Type");
    struct text body = buffer_text(&call->request->body);
    json_error_t syntax;
    json_t *edit = json_loadb(body.start, body.length, JSON_REJECT_DUPLICATES, &syntax);
    if (!type || strcasestr(type, "application/json") != type)
        reply_with_error(call->reply, HTTP_WRONG_TYPE, "the Content-Type must be application/json");
    else if (!edit)
        reply_with_error(call->reply, HTTP_BAD_REQUEST, "the body is not JSON: %s", syntax.text);
    else
        saved_write(&place, edit, call->reply);
    json_decref(edit);
}

static const struct route {
    const char *path; /* a name follows one that ends in a slash */
    const char *arguments;
    bool asks_store;
    void (*get)(struct call *), (*put)(struct call *);
} routes[] = {
    {"/api/settings", "", false, get_settings, NULL},
    {"/api/library", "", false, get_library, NULL},
    {"/api/range", "from to", false, get_range, NULL},
    {"/api/hosts", "brief", true, get_hosts, NULL},
    {"/api/panels/", "from to host gpu job step points limit fill", true, get_panel, NULL},
    {"/api/fleet", "from to host price", true, get_fleet, NULL},
    {"/api/jobs", "from to host job limit", true, get_jobs, NULL},
    {"/api/job", "job", true, get_job, NULL},
    {"/api/dashboards/", "", false, get_dashboard, put_dashboard},
};

static const struct route *find_route(const char *path)
{
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        size_t length = strlen(route->path);
        if (strncmp(path, route->path, length) == 0 &&
            (!path[length] || route->path[length - 1] == '/'))
            return route;
    }
    return NULL;
}

bool api_asks_store(const struct request *request)
{
    const struct route *route = find_route(request->path);
    return route && route->asks_store;
}

void api_answer(void *api, const struct request *request, struct reply *reply)
{
    const struct route *route = find_route(request->path);
    if (!route) {
        reply_with_error(reply, HTTP_NOT_FOUND, "there is no such route; see docs/dashboards.md");
        return;
    }
    bool is_get = strcmp(request->method, "GET") == 0;
    if (!is_get && !(route->put && strcmp(request->method, "PUT") == 0)) {
        const char *allowed = route->put ? "GET, HEAD, PUT" : "GET, HEAD";
        fields_add(&reply->headers, "Allow", allowed);
        reply_with_error(reply, HTTP_WRONG_METHOD, "this route takes %s", allowed);
        return;
    }
    struct call call = {api, request, request->path + strlen(route->path), .reply = reply};
    if (arguments_check(request, route->arguments, reply) &&
        arguments_scope(request, &call.scope, reply))
        (is_get ? route->get : route->put)(&call);
    arguments_free_scope(&call.scope);
}
