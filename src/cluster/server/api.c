#include "cluster/server/api.h"

#include <math.h>
#include <string.h>

#include "cluster/server/absence.h"
#include "cluster/server/arguments.h"
#include "cluster/server/job_list.h"
#include "cluster/server/panel_data.h"
#include "cluster/server/saved.h"
#include "cluster/server/scope_gpus.h"
#include "cluster/server/user_store.h"
#include "insight/fleet.h"
#include "jobvitals/version.h"
#include "render/job_json.h"

#define DEFAULT_LINES 100
#define DEFAULT_JOBS 1000
#define JOB_FILTERS "user account partition state finding array"
#define LONGEST_RANGE_S (STORE_MAX_DAYS * INT64_C(86400))

struct call {
    const struct api *api; /* with the store as the viewer may see it */
    struct store *store;   /* that same one */
    const struct request *request;
    const char *name; /* what follows the route's path */
    struct scope scope;
    struct reply *reply;
    struct error why; /* of the store */
};

/* Returns the new content of the reply. NULL if it has filled the reply in, or the store failed. */
typedef json_t *handler(struct call *call);

static json_t *get_settings(struct call *call)
{
    const struct api *api = call->api;
    struct viewer viewer = call->request->viewer;
    return json_pack(
        "{s:s, s:o, s:o, s:o, s:o, s:o, s:b}", "version", JOBVITALS_VERSION, "gpu_hour_price",
        json_measure(api->gpu_hour_price), "currency", json_printable(api->currency), "dashboards",
        json_printable(viewer.is_admin ? api->saved_folder : NULL), "shares",
        job_json_share_styles(), "user", json_printable(viewer.user), "is_admin", viewer.is_admin);
}

static json_t *get_library(struct call *call)
{
    json_t *panels = json_array();
    EACH (panel, call->api->library->panels) {
        json_t *entry = panel_json(panel);
        json_object_set_new(entry, "is_of_gpus", json_boolean(absence_is_of_gpus(panel)));
        json_array_append_new(panels, entry);
    }
    return json_pack("{s:o}", "panels", panels);
}

static json_t *get_range(struct call *call)
{
    return json_pack("{s:I, s:I}", "from", (json_int_t)call->scope.from_s, "to",
                     (json_int_t)call->scope.to_s);
}

/* These two give NULL on failure. */
static json_t *list_hosts(struct call *call)
{
    return call->store->methods->hosts(call->store, &call->why);
}

static json_t *list_jobs(struct call *call, size_t limit)
{
    return call->store->methods->jobs(call->store, &call->scope, limit, &call->why);
}

static json_t *get_hosts(struct call *call)
{
    double brief = 0;
    json_t *hosts;
    if (!arguments_number(call->request, "brief", 0, 1, &brief, call->reply) ||
        !(hosts = list_hosts(call)))
        return NULL;
    for (size_t i = 0; brief > 0 && i < json_array_size(hosts); i++) {
        const json_t *gpus = json_object_get(json_array_get(hosts, i), "gpus");
        reasons_drop(json_array_get(hosts, i), REASONS_UNAVAILABLE);
        for (size_t gpu = 0; gpu < json_array_size(gpus); gpu++)
            reasons_drop(json_array_get(gpus, gpu), REASONS_UNAVAILABLE);
    }
    return json_pack("{s:o, s:o}", "hosts", hosts, "left_out",
                     call->store->methods->left_out(call->store));
}

/* Only its series tell which of a host's GPUs a job had. */
static bool narrow_reasons(struct call *call, const struct panel *panel, json_t *hosts,
                           const json_t *job)
{
    struct store_lines known = {0};
    if (!absence_is_of_gpus(panel))
        return true;
    if (json_number_at(job, "gpus") > 0 &&
        !scope_gpus_read(call->store, &call->scope, &known, &call->why))
        return false;
    scope_gpus_narrow_reasons(hosts, &call->scope, job ? &known : NULL);
    store_lines_free(&known);
    return true;
}

/* NULL on failure. */
static json_t *explain_absence(struct call *call, const struct panel *panel)
{
    json_t *hosts = list_hosts(call);
    json_t *jobs = hosts && call->scope.job ? list_jobs(call, 1) : json_array();
    const json_t *job = json_array_get(jobs, 0);
    json_t *out = hosts && jobs && narrow_reasons(call, panel, hosts, job)
                      ? absence_explain(panel, &call->scope, hosts, job)
                      : NULL;
    json_decref(hosts);
    json_decref(jobs);
    return out;
}

static json_t *get_panel(struct call *call)
{
    const struct panel *panel = library_find(call->api->library, call->name);
    if (!panel) {
        reply_with_error(call->reply, HTTP_NOT_FOUND, "the library has no panel \"%.80s\"",
                         call->name);
        return NULL;
    }
    double limit = DEFAULT_LINES, fill = 0;
    if (!arguments_number(call->request, "limit", 1, STORE_MAX_LINES, &limit, call->reply) ||
        !arguments_number(call->request, "fill", 0, 1, &fill, call->reply) ||
        (panel_has_lines(panel) && !arguments_steps(call->request, &call->scope, call->reply)))
        return NULL;
    struct line_options options = {.most_lines = (size_t)limit, .fills_steps = fill > 0};
    json_t *out = panel_json(panel), *absence = NULL;
    json_object_update_new(out, get_range(call));
    bool is_empty;
    if (panel_data_add(out, call->store, panel, &call->scope, options, &is_empty, &call->why))
        absence = is_empty ? explain_absence(call, panel) : json_null();
    if (json_object_set_new(out, "empty", absence) == 0)
        return out;
    json_decref(out);
    return NULL;
}

static json_t *get_fleet(struct call *call)
{
    double price = call->api->gpu_hour_price;
    if (!arguments_number(call->request, "price", 0, API_HIGHEST_PRICE, &price, call->reply))
        return NULL;
    return fleet_json(call->store, &call->scope, price, &call->why);
}

static bool read_job_query(struct call *call, struct job_query *out)
{
    const struct request *request = call->request;
    double limit = DEFAULT_JOBS, fold = 0, choices = 0;
    if (!arguments_number(request, "limit", 1, STORE_MAX_JOBS, &limit, call->reply) ||
        !arguments_number(request, "fold", 0, 1, &fold, call->reply) ||
        !arguments_number(request, "choices", 0, 1, &choices, call->reply))
        return false;
    *out = (struct job_query){.scope = call->scope,
                              .most_rows = (size_t)limit,
                              .folds_arrays = fold > 0,
                              .lists_choices = choices > 0};
    const char *by = fields_find(&request->arguments, "by");
    for (enum job_facet facet = 0; facet < JOB_FACETS; facet++) {
        out->wanted[facet] = fields_find(&request->arguments, job_facet_names[facet]);
        if (by && strcmp(by, job_facet_names[facet]) == 0) {
            out->by = facet;
            out->most_groups = (size_t)limit;
        }
    }
    return !by || out->most_groups ||
           reply_with_error(call->reply, HTTP_BAD_REQUEST,
                            "by must be user, account, partition, state, finding or array");
}

static json_t *get_jobs(struct call *call)
{
    struct job_query query;
    if (read_job_query(call, &query))
        job_list_reply_json(call->store, query, call->reply, &call->why);
    return NULL;
}

static json_t *get_jobs_csv(struct call *call)
{
    struct job_query query;
    if (read_job_query(call, &query))
        job_list_reply_csv(call->store, query, call->reply, &call->why);
    return NULL;
}

/* Up to the latest data, since a node's clock may be ahead of ours. */
static bool widen_to_all_time(struct call *call)
{
    struct scope *scope = &call->scope;
    json_t *hosts = list_hosts(call);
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

static json_t *get_job(struct call *call)
{
    if (!call->scope.job) {
        reply_with_error(call->reply, HTTP_BAD_REQUEST, "give job=ID");
        return NULL;
    }
    json_t *jobs = widen_to_all_time(call) ? list_jobs(call, 1) : NULL;
    json_t *job = json_incref(json_array_get(jobs, 0));
    if (jobs && !job)
        reply_with_error(call->reply, HTTP_NOT_FOUND, "there is no job \"%.200s\"",
                         call->scope.job);
    json_decref(jobs);
    return job;
}

/* Only these two names become paths. */
static bool find_place(struct call *call, struct saved_place *out)
{
    const struct api *api = call->api;
    bool is_job = strcmp(call->name, "job") == 0;
    *out = (struct saved_place){api->saved_folder, call->name,
                                is_job ? &api->library->job_keys : &api->library->host_keys};
    return is_job || strcmp(call->name, "host") == 0 ||
           reply_with_error(call->reply, HTTP_NOT_FOUND, "the dashboards are host and job");
}

static json_t *get_dashboard(struct call *call)
{
    struct saved_place place;
    json_t *saved = find_place(call, &place) ? saved_read(&place) : NULL;
    /* It names the server's files, and only an admin could do anything about it. */
    if (!call->request->viewer.is_admin)
        json_object_set_new(saved, "problem", json_null());
    return saved;
}

static json_t *put_dashboard(struct call *call)
{
    struct saved_place place;
    if (!find_place(call, &place))
        return NULL;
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
    return NULL;
}

static const struct route {
    const char *path; /* a name follows one that ends in a slash */
    const char *arguments;
    bool asks_store;
    handler *get, *put;
} routes[] = {
    {"/api/settings", "", false, get_settings, NULL},
    {"/api/library", "", false, get_library, NULL},
    {"/api/range", "from to", false, get_range, NULL},
    {"/api/hosts", "brief", true, get_hosts, NULL},
    {"/api/panels/", "from to host gpu job step points limit fill", true, get_panel, NULL},
    {"/api/fleet", "from to host price", true, get_fleet, NULL},
    {"/api/jobs", "from to host job " JOB_FILTERS " by fold choices limit", true, get_jobs, NULL},
    {"/api/jobs.csv", "from to host job " JOB_FILTERS " by", true, get_jobs_csv, NULL},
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

static void refuse_route(struct reply *reply)
{
    struct buffer paths = {0};
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++)
        buffer_printf(&paths, " %s", route->path);
    reply_with_error(reply, HTTP_NOT_FOUND,
                     "there is no such route; docs/dashboards.md describes%s", paths.bytes);
    buffer_free(&paths);
}

/* All that keeps users apart is here: the handler of anyone but an admin never gets the whole
 * store. */
static void run_handler(handler *answer, struct call call)
{
    struct viewer viewer = call.request->viewer;
    struct api seen = *call.api;
    struct user_store own = {0};
    if (!viewer.is_admin)
        seen.store = user_store_open(&own, seen.store, viewer.user, call.scope.job);
    call.api = &seen;
    call.store = seen.store;
    json_t *content = answer(&call);
    if (content)
        reply_with_json(call.reply, HTTP_OK, content);
    else if (!call.reply->status)
        reply_with_error(call.reply, own.refusal ? own.refusal : HTTP_STORE_FAILURE, "%s",
                         call.why.text);
    if (!viewer.is_admin)
        seen.store->methods->close(seen.store);
}

void api_answer(const struct api *api, const struct request *request, struct reply *reply)
{
    const struct route *route = find_route(request->path);
    if (!route) {
        refuse_route(reply);
        return;
    }
    bool is_get = strcmp(request->method, "GET") == 0;
    if (!is_get && !(route->put && strcmp(request->method, "PUT") == 0)) {
        const char *allowed = route->put ? "GET, HEAD, PUT" : "GET, HEAD";
        fields_add(&reply->headers, "Allow", allowed);
        reply_with_error(reply, HTTP_WRONG_METHOD, "this route takes %s", allowed);
        return;
    }
    if (!is_get && !request->viewer.is_admin) {
        reply_with_error(reply, HTTP_FORBIDDEN, "only admins may change what all users see");
        return;
    }
    struct call call = {api, NULL, request, request->path + strlen(route->path), .reply = reply};
    if (arguments_check(request, route->arguments, reply) &&
        arguments_scope(request, &call.scope, reply))
        run_handler(is_get ? route->get : route->put, call);
    string_list_free(&call.scope.hosts);
    string_list_free(&call.scope.gpus);
}
