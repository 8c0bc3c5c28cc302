#include "cluster/server/user_store.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "base/number.h"
#include "lookup/job_query.h"
#include "recording/reasons.h"

/* A node's clock may be ahead of ours. */
#define DAYS_AHEAD 1000
#define DAY_S INT64_C(86400)
/* Stacks can come a little before a job's first sample, and after its last. */
#define STACKS_MARGIN_S 60

/* The store's own words can hold a path, an address, or a piece of anyone's data. */
static bool hide_failure(struct error *why)
{
    return error_set(why, "the store could not answer; choose a shorter range, or ask an admin, "
                          "who is told the cause");
}

/* The recordings of two users are merged if their jobs got the same id, as when a scheduler starts
 * to count anew. Neither of them may see the result. */
static bool is_own(const struct user_store *own, const json_t *listing)
{
    const char *user = json_string_at(listing, "user");
    return user && strcmp(user, own->user) == 0 &&
           json_array_size(json_object_get(listing, "users")) <= 1;
}

/* Another user's job gets the same answer as one that does not exist. */
static bool admit(struct user_store *own, const struct scope *scope, struct error *why)
{
    const char *job = scope->job;
    if (!job || !own->job || strcmp(job, own->job) != 0) {
        own->refusal = HTTP_FORBIDDEN;
        return error_set(why, "only admins see whole hosts; ask for a job of your own");
    }
    if (own->listing)
        return true;
    struct scope always = {
        .job = job, .to_s = time(NULL) + DAYS_AHEAD * DAY_S, .asked_ns = scope->asked_ns};
    always.from_s = always.to_s - STORE_MAX_DAYS * DAY_S;
    /* The id of a recording could lead to a second job. */
    json_t *found = own->whole->methods->jobs(own->whole, &always, 2, why);
    if (!found)
        return hide_failure(why);
    if (json_array_size(found) == 1 && is_own(own, json_array_get(found, 0)))
        own->listing = json_incref(json_array_get(found, 0));
    json_decref(found);
    own->refusal = own->listing ? 0 : HTTP_NOT_FOUND;
    return own->listing || error_set(why, "you have no job \"%.200s\"", job);
}

/* Release 5287dd1 stored the neighbours' GPUs that a job's own monitor saw as that job's.
 * The list is never empty, which would stand for all. */
static string_list choose_own_gpus(const json_t *indices, const string_list *wanted)
{
    string_list chosen = {0};
    *ARRAY_ADD(chosen) = alloc_string("none");
    for (size_t i = 0; i < json_array_size(indices); i++) {
        char *index = alloc_format("%.0f", json_number_value(json_array_get(indices, i)));
        if (!wanted->count || string_list_has(wanted, index))
            *ARRAY_ADD(chosen) = index;
        else
            free(index);
    }
    return chosen;
}

static bool read_measures(struct store *store, const struct measure *measures, size_t count,
                          const struct scope *scope, struct store_lines *out, struct error *why)
{
    struct user_store *own = (struct user_store *)store;
    if (!admit(own, scope, why))
        return false;
    const json_t *indices = json_object_get(own->listing, "gpu_indices");
    string_list gpus = choose_own_gpus(indices, &scope->gpus);
    struct scope narrower = *scope;
    if (json_is_array(indices))
        narrower.gpus = gpus;
    bool is_read = store_measures(own->whole, measures, count, &narrower, out, why);
    string_list_free(&gpus);
    return is_read || hide_failure(why);
}

static bool read_measure(struct store *store, const struct measure *measure,
                         const struct scope *scope, struct store_lines *out, struct error *why)
{
    return store_measures(store, measure, 1, scope, out, why);
}

/* Of the job. Anyone may have written ClickHouse's tables, so it can be anything. */
static int64_t time_of(const struct user_store *own, const char *key)
{
    return (int64_t)fmin(fmax(json_number_at(own->listing, key), 0), 0x1p40);
}

/* A node's stacks name a job only by its id, so those of another time are of another job. */
static bool read_flame(struct store *store, const struct scope *scope, struct flame *out,
                       struct error *why)
{
    struct user_store *own = (struct user_store *)store;
    if (!admit(own, scope, why))
        return false;
    struct scope during = *scope;
    during.from_s = max64(scope->from_s, time_of(own, "start") - STACKS_MARGIN_S);
    during.to_s = min64(scope->to_s, time_of(own, "last") + STACKS_MARGIN_S);
    return during.from_s >= during.to_s ||
           own->whole->methods->flame(own->whole, &during, out, why) || hide_failure(why);
}

/* A host is described by its latest recording, which may be another user's. So of a reason, only
 * the code is passed on. */
static void copy_codes(json_t *to, const json_t *from)
{
    reason_list reasons = reasons_list(from, REASONS_UNAVAILABLE);
    EACH (one, reasons)
        reasons_set(to, REASONS_UNAVAILABLE, one->name, (struct reason){one->reason.code, NULL});
    free(reasons.items);
}

static void copy_codes_of_gpus(json_t *to, const json_t *from)
{
    for (size_t i = 0; i < json_array_size(from); i++) {
        json_t *gpu = json_object();
        json_put_number(gpu, "index", json_number_at(json_array_get(from, i), "index"));
        copy_codes(gpu, json_array_get(from, i));
        json_array_append_new(to, gpu);
    }
}

static json_t *describe_host(const struct user_store *own, const json_t *name, const json_t *all)
{
    json_t *out = store_describe_host(json_string_value(name), time_of(own, "start"),
                                      time_of(own, "last"), NAN, NAN, NULL, NULL);
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *host = json_array_get(all, i);
        if (!json_equal(name, json_object_get(host, "host")))
            continue;
        copy_codes(out, host);
        copy_codes_of_gpus(json_object_get(out, "gpus"), json_object_get(host, "gpus"));
    }
    return out;
}

/* Those of the request's job, for as long as it ran. */
static json_t *list_hosts(struct store *store, struct error *why)
{
    struct user_store *own = (struct user_store *)store;
    if (!own->job)
        return json_array();
    if (!admit(own, &(struct scope){.job = own->job}, why))
        return NULL;
    json_t *all = own->whole->methods->hosts(own->whole, why);
    if (!all) {
        hide_failure(why);
        return NULL;
    }
    const json_t *names = json_object_get(own->listing, "hosts");
    json_t *hosts = json_array();
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_is_string(json_array_get(names, i)))
            json_array_append_new(hosts, describe_host(own, json_array_get(names, i), all));
    json_decref(all);
    return hosts;
}

static bool query_jobs(struct store *store, const struct job_query *query, struct job_answer *out,
                       struct error *why)
{
    struct user_store *own = (struct user_store *)store;
    if (query->scope.job && !admit(own, &query->scope, why))
        return false;
    if (!job_query_wants(query, FACET_USER, own->user))
        return true;
    struct job_query narrower = *query;
    narrower.wanted[FACET_USER] = own->user;
    narrower.needs_single_user = true;
    return own->whole->methods->query_jobs(own->whole, &narrower, out, why) || hide_failure(why);
}

static void close_store(struct store *store)
{
    json_decref(((struct user_store *)store)->listing);
}

struct store *user_store_open(struct user_store *out, struct store *whole, const char *user,
                              const char *job)
{
    static const struct store_methods methods = {.measure = read_measure,
                                                 .measures = read_measures,
                                                 .hosts = list_hosts,
                                                 .jobs = job_query_collect,
                                                 .query_jobs = query_jobs,
                                                 .flame = read_flame,
                                                 /* A file's name tells whose it is. */
                                                 .left_out = store_nothing_left_out,
                                                 .close = close_store};
    *out = (struct user_store){{&methods}, whole, user, job, NULL, 0};
    return &out->store;
}
