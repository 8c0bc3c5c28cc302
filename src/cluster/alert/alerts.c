#include "cluster/alert/alerts.h"

#include <string.h>

#include "base/humanize.h"
#include "cluster/http.h"

/* Alertmanager resolves an alert by itself at its endsAt. This outlasts an upgrade or a restart of
 * the machine, and the time between two runs from cron. */
#define ALIVE_S 3600

static json_t *time_json(double epoch_s)
{
    return json_string(humanize_utc_time(epoch_s).text);
}

bool alerts_is_usual_label(const char *name)
{
    return text_is_among(text_of(name), LABELS("alertname", "host", "job_id", "user"));
}

static const char *label_of(const json_t *alert, const char *name)
{
    return json_string_at(json_object_get(alert, "labels"), name);
}

/* Takes the alert over. */
static void put_in_set(json_t *set, json_t *alert)
{
    char *key = json_dumps(json_object_get(alert, "labels"), JSON_COMPACT | JSON_SORT_KEYS);
    json_object_set_new(set, key, alert);
    free(key);
}

static bool is_of_store(const char *id)
{
    return strcmp(id, STORE_UNREADABLE_ID) == 0 || strcmp(id, STORE_SILENT_ID) == 0;
}

static const char *make_link(const struct problem *problem, const char *dashboard,
                             struct pool *pool)
{
    if (is_of_store(problem->id))
        return pool_format(pool, "%s/?view=fleet", dashboard);
    char *name = curl_easy_escape(NULL, problem->job ? problem->job : problem->host, 0);
    const char *link = pool_format(pool, "%s/?%s=%s", dashboard,
                                   problem->job ? "view=job&job" : "host", name ? name : "");
    curl_free(name);
    return link;
}

static const char *make_summary(const struct problem *problem, struct pool *pool)
{
    if (!problem->job)
        return is_of_store(problem->id)
                   ? problem->title
                   : pool_format(pool, "%s: %s", problem->host, problem->title);
    bool has_name = problem->job_name && *problem->job_name;
    return pool_format(pool, "Job %s%s%s%s on %s: %s", problem->job_label, has_name ? " (" : "",
                       has_name ? problem->job_name : "", has_name ? ")" : "", problem->host,
                       problem->title);
}

/* Alertmanager drops an empty label, and the alert would then have another key. */
static void put_label(json_t *labels, const char *name, const char *value)
{
    if (value && *value)
        json_put_string(labels, name, value);
}

json_t *alerts_of_problems(const struct problems *problems, const struct alert_origin *origin,
                           double now)
{
    json_t *set = json_object();
    EACH (problem, problems->list) {
        struct pool pool = {0};
        json_t *labels = json_copy(origin->labels);
        put_label(labels, "alertname", problem->id);
        put_label(labels, "host", problem->host);
        put_label(labels, "job_id", problem->job);
        put_label(labels, "user", problem->user);
        const char *link = make_link(problem, origin->dashboard, &pool);
        /* Alertmanager refuses an end before the start, which a node's wrong clock could cause. */
        double since = fmax(fmin(problem->since, now - 1), 1);
        put_in_set(set,
                   json_pack("{s:o, s:{s:o, s:o, s:o, s:o, s:o}, s:o, s:o}", "labels", labels,
                             "annotations", "summary", json_printable(make_summary(problem, &pool)),
                             "evidence", json_printable(problem->evidence), "cure",
                             json_printable(problem->advice), "link", json_printable(link), "store",
                             json_printable(origin->store), "generatorURL", json_printable(link),
                             "startsAt", time_json(since)));
        pool_free(&pool);
    }
    return set;
}

static bool is_own(const json_t *alert, const struct alert_origin *origin)
{
    json_t *store = json_printable(origin->store), *further = json_object(), *value;
    const char *name;
    json_object_foreach (json_object_get(alert, "labels"), name, value)
        if (!alerts_is_usual_label(name))
            json_object_set(further, name, value);
    bool is_ours =
        label_of(alert, "alertname") && label_of(alert, "host") &&
        json_equal(json_object_get(json_object_get(alert, "annotations"), "store"), store) &&
        json_equal(further, origin->labels);
    json_decref(further);
    json_decref(store);
    return is_ours;
}

/* A new object with what may be posted of it, but for its end. */
static json_t *copy_postable(const json_t *alert)
{
    json_t *copy = json_object();
    for (const char *const *key = LABELS("labels", "annotations", "generatorURL", "startsAt"); *key;
         key++)
        if (json_object_get(alert, *key))
            json_object_set(copy, *key, json_object_get(alert, *key));
    return copy;
}

void alerts_take_own(json_t *set, const json_t *listed, const struct alert_origin *origin)
{
    size_t index;
    json_t *alert;
    json_array_foreach (listed, index, alert) {
        if (!is_own(alert, origin))
            continue;
        json_t *copy = copy_postable(alert);
        if (json_string_at(alert, "updatedAt"))
            json_object_set(copy, "updatedAt", json_object_get(alert, "updatedAt"));
        put_in_set(set, copy);
    }
}

void alerts_describe(json_t *set, struct earlier_alerts *out)
{
    const char *key;
    json_t *alert;
    json_object_foreach (set, key, alert) {
        out->has_any = true;
        out->has_one_of_store |= is_of_store(label_of(alert, "alertname"));
    }
}

/* An end that is still ahead by Alertmanager's clock would lose against the later one that it has.
 * So where it has said when it last heard of the alert, that is the end. It then keeps the start
 * that it knows, and no start of ours can be after that end. */
static json_t *make_resolved(const json_t *alert, double now)
{
    json_t *resolved = copy_postable(alert), *updated = json_object_get(alert, "updatedAt");
    json_object_set_new(resolved, "endsAt", updated ? json_incref(updated) : time_json(now));
    if (updated)
        json_object_del(resolved, "startsAt");
    return resolved;
}

struct alerts_update alerts_update_make(json_t *sent, json_t *firing, const struct survey *survey,
                                        double now)
{
    struct alerts_update update = {json_array(), json_object(), json_object()};
    const char *key;
    json_t *alert;
    json_object_foreach (firing, key, alert) {
        json_t *copy = copy_postable(alert), *earlier = json_object_get(sent, key);
        /* The store may no longer show when it began. */
        if (json_string_at(earlier, "startsAt"))
            json_object_set(copy, "startsAt", json_object_get(earlier, "startsAt"));
        if (!earlier)
            json_object_set(update.raised, key, alert);
        json_object_set_new(sent, key, copy);
    }
    json_object_foreach (sent, key, alert) {
        bool has_ended = !json_object_get(firing, key) && label_of(alert, "host") &&
                         survey_rules_out(survey, label_of(alert, "alertname"),
                                          label_of(alert, "host"), label_of(alert, "job_id"));
        json_t *posted = has_ended ? make_resolved(alert, now) : copy_postable(alert);
        if (has_ended)
            json_object_set(update.resolved, key, alert);
        else
            json_object_set_new(posted, "endsAt", time_json(now + ALIVE_S));
        json_array_append_new(update.to_post, posted);
    }
    return update;
}

void alerts_update_free(struct alerts_update *update)
{
    json_decref(update->to_post);
    json_decref(update->raised);
    json_decref(update->resolved);
}
