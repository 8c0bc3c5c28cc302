/* Brings Grafana's library panels into line with ours. */
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "cluster/grafana/api.h"
#include "cluster/grafana/panel.h"

#define ELEMENTS "/api/library-elements"
#define UID_PREFIX "jobvitals-"
#define UID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define MAX_UID 40
#define MAX_NAME_BYTES 150 /* Grafana's column holds so many characters */
#define KIND_PANEL 1
#define PAGE_SIZE 100
#define MAX_PAGES 1000
#define MAX_ATTEMPTS 4

struct installation {
    const struct grafana_install *options;
    struct grafana_api *api;
    json_t *installed; /* our elements that have not been dealt with yet, by uid */
    struct grafana_tally *tally;
    struct pool pool; /* of the panel in hand */
    struct error *why;
};

bool grafana_is_uid(const char *text)
{
    size_t length = strspn(text, UID_CHARACTERS);
    return length && length <= MAX_UID && !text[length];
}

static uint32_t hash_of(const char *key)
{
    return (uint32_t)hash_string(HASH_START, key);
}

/* The most bytes of UTF-8, up to `most`, that cut no character. */
static int whole_characters(const char *text, int most)
{
    int length = (int)strnlen(text, (size_t)most);
    while (length && (text[length] & 0xC0) == 0x80)
        length--;
    return length;
}

static const char *plain_name_of(struct pool *pool, const struct panel *panel)
{
    return pool_format(pool, "%s%s%s: %s%s", panel->group, *panel->section ? " / " : "",
                       panel->section, panel->title, panel->type == PANEL_SCORE ? " (score)" : "");
}

/* Grafana lists panels by name, so the group comes first. No two in a folder may share one. */
static const char *name_of(struct pool *pool, const struct library *library,
                           const struct panel *panel)
{
    const char *plain = plain_name_of(pool, panel);
    bool needs_hash = strlen(plain) > MAX_NAME_BYTES;
    for (const struct panel *other = library->panels.items; other < panel; other++)
        needs_hash |= strcasecmp(other->title, panel->title) == 0 &&
                      strcasecmp(plain_name_of(pool, other), plain) == 0;
    int kept = whole_characters(plain, MAX_NAME_BYTES - (int)strlen(" (12345678)"));
    return needs_hash ? pool_format(pool, "%.*s (%08" PRIx32 ")", kept, plain, hash_of(panel->key))
                      : plain;
}

/* Grafana may give fewer than a page was asked to hold. */
static bool list_installed(struct installation *work)
{
    size_t seen = 0;
    for (int page = 1; page <= MAX_PAGES; page++) {
        const char *path = pool_format(&work->pool, ELEMENTS "?kind=%d&perPage=%d&page=%d",
                                       KIND_PANEL, PAGE_SIZE, page);
        json_t *result = NULL, *element;
        int status = grafana_api_call(work->api, "GET", path, NULL, &result, work->why);
        if (status == 404)
            return error_set(work->why,
                             "%s has no API for library panels; give the address of Grafana's home "
                             "page, with its path if it has one",
                             work->options->url);
        if (status != 200)
            return false;
        const json_t *elements = json_object_get(result, "elements");
        if (!json_is_number(json_object_get(result, "totalCount"))) {
            json_decref(result);
            return error_set(work->why, GRAFANA_WRONG_ADDRESS, work->options->url, 200L);
        }
        size_t index, count = json_array_size(elements);
        json_array_foreach (elements, index, element) {
            const char *uid = json_string_at(element, "uid");
            if (uid && strncmp(uid, UID_PREFIX, strlen(UID_PREFIX)) == 0)
                json_object_set(work->installed, uid, element);
        }
        seen += count;
        bool is_last = !count || (double)seen >= json_number_at(result, "totalCount");
        json_decref(result);
        if (is_last)
            return true;
    }
    return error_set(work->why, "Grafana lists over %d pages of library panels", MAX_PAGES);
}

static const char *folder_of(const json_t *element)
{
    const char *uid = json_string_at(element, "folderUid");
    uid = uid ? uid : json_string_at(json_object_get(element, "meta"), "folderUid");
    return uid ? uid : "";
}

/* Grafana may add members, such as libraryPanel, so only ours are compared. Replies are read with
 * all numbers as reals, so ours must be too. */
static bool is_current(const struct installation *work, const json_t *element, const json_t *wanted)
{
    char *text = json_dumps(json_object_get(wanted, "model"), JSON_COMPACT);
    json_t *model = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL), *value;
    const char *key, *folder = work->options->folder_uid;
    bool is_same = json_equal(json_object_get(element, "name"), json_object_get(wanted, "name")) &&
                   (!folder || strcmp(folder, folder_of(element)) == 0);
    json_object_foreach (model, key, value)
        is_same &= json_equal(value, json_object_get(json_object_get(element, "model"), key)) != 0;
    json_decref(model);
    free(text);
    return is_same;
}

/* Creates the element, or replaces `element` with it. Returns the status. */
static int write_once(struct installation *work, const char *path, json_t *wanted,
                      const json_t *element)
{
    if (element && is_current(work, element, wanted)) {
        work->tally->unchanged++;
        return 200;
    }
    const char *folder = work->options->folder_uid;
    json_t *result = NULL;
    json_object_set_new(wanted, "folderUid", json_string(folder ? folder : folder_of(element)));
    if (element)
        json_object_set_new(wanted, "version", json_measure(json_number_at(element, "version")));
    else
        json_object_del(wanted, "version");
    int status = grafana_api_call(work->api, element ? "PATCH" : "POST", element ? path : ELEMENTS,
                                  wanted, &result, work->why);
    if (status == 200)
        ++*(element ? &work->tally->updated : &work->tally->created);
    json_decref(result);
    return status;
}

/* Someone may create, change or delete the element after it was listed. */
static int write_element(struct installation *work, const char *uid, json_t *wanted)
{
    const char *path = pool_format(&work->pool, ELEMENTS "/%s", uid);
    json_t *element = json_incref(json_object_get(work->installed, uid));
    int status = write_once(work, path, wanted, element);
    for (int attempt = 1; attempt < MAX_ATTEMPTS; attempt++) {
        if (element ? status != 412 && status != 404 : status != 400)
            break;
        struct error why;
        json_t *latest = NULL;
        int found = grafana_api_call(work->api, "GET", path, NULL, &latest, &why);
        if (found != 200 && found != 404) {
            *work->why = why;
            status = found;
            break;
        }
        if (!latest && !element)
            break;
        json_decref(element);
        element = latest;
        status = write_once(work, path, wanted, element);
    }
    json_object_del(work->installed, uid);
    json_decref(element);
    return status;
}

static bool install_panel(struct installation *work, const struct library *library,
                          const struct panel *panel, say_function *say)
{
    struct grafana_context context = {work->options->source, GRAFANA_IN_LIBRARY, &work->pool};
    /* Always with a hash: some of Grafana's databases take keys that differ in case for the same.
     */
    const char *uid =
        pool_format(&work->pool, UID_PREFIX "%.21s-%08" PRIx32, panel->key, hash_of(panel->key));
    json_t *wanted = json_pack("{s:s, s:o, s:i, s:o}", "uid", uid, "name",
                               json_printable(name_of(&work->pool, library, panel)), "kind",
                               KIND_PANEL, "model", grafana_panel(&context, panel));
    int status = write_element(work, uid, wanted);
    /* Any other failure, such as a missing folder, would hit every panel alike. */
    bool is_own_fault = status == 412 || (status == 400 && grafana_api_found_name_taken(work->api));
    if (is_own_fault) {
        work->tally->refused++;
        say("\"%s\" was not installed. %s; %s", json_string_at(wanted, "name"), work->why->text,
            status == 412 ? "someone keeps changing it"
                          : "rename the other panel, or install into another --folder");
    }
    json_decref(wanted);
    pool_free(&work->pool);
    return status == 200 || is_own_fault;
}

bool grafana_install(const struct library *library, const struct grafana_install *options,
                     say_function *say, struct grafana_tally *tally, struct error *why)
{
    struct installation work = {options, grafana_api_open(options, why), .tally = tally,
                                .why = why};
    *tally = (struct grafana_tally){0};
    if (!work.api)
        return false;
    work.installed = json_object();
    bool sound = list_installed(&work);
    for (size_t i = 0; sound && i < library->panels.count; i++)
        sound = install_panel(&work, library, &library->panels.items[i], say);
    tally->obsolete = sound ? json_object_size(work.installed) : 0;
    json_decref(work.installed);
    pool_free(&work.pool);
    grafana_api_close(work.api);
    return sound;
}
