#include "cli/stores.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cli.h"
#include "config/site_store.h"
#include "lookup/folder_store.h"
#include "lookup/history_store.h"

const struct job_database *job_database;

static struct {
    const char *folder;
} given;

/* The one beside the history. */
static struct {
    const char *folder;
    bool is_database;
} opened;

const struct cli_option store_options[] = {
    {OPTION_FOLDER("dir", &given.folder,
                   "look for jobs in an agent's folder, or any folder of recordings")},
    {0},
};

bool stores_are_given(void)
{
    return given.folder || database_given.client.url || database_has_details();
}

/* NULL on failure. */
static struct job_store *open_database(struct error *why)
{
    if (!job_database)
        cli_hand_to_cluster("reading ClickHouse", why);
    struct job_store *store = job_database ? job_database->open(why) : NULL;
    opened.is_database = store;
    return store;
}

static struct job_store *open_folder(const char *path, const json_t *thresholds)
{
    return folder_store_open(opened.folder = path, thresholds, true);
}

/* What names no file is not shown, since it may be the password itself. */
static bool check_password_file(const char *path, struct error *why)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return error_system(why, "cannot read the password_file that store.yaml names");
    return !(status.st_mode & S_IROTH) ||
           error_set(why, "every user can read the password in %s; run `chmod o-r` on it", path);
}

/* The options go before the file. NULL on failure. */
static struct job_store *open_sites_database(const struct site_store *site, struct error *why)
{
    struct database_choice *choice = &database_given;
    choice->client.url = site->url;
    if (site->database && !choice->has_database)
        choice->client.database = site->database;
    if (!choice->client.ca_file)
        choice->client.ca_file = site->ca_file;
    if (!choice->client.user) {
        choice->client.user = site->user;
        /* The variable has the password of the user's own account. */
        if (site->user)
            unsetenv(DATABASE_PASSWORD_VARIABLE);
        if (site->password_file && !choice->password_file &&
            !check_password_file(choice->password_file = site->password_file, why))
            return NULL;
    }
    return open_database(why);
}

/* A site gives the password to those who may see all jobs. For the others, nothing is amiss. */
static bool is_closed_to_user(const struct site_store *site)
{
    return site->password_file && !database_has_details() &&
           access(site->password_file, R_OK) != 0 && errno == EACCES;
}

/* A store that cannot be used must not keep users from their own history. */
static void add_sites_store(job_store_list *stores, const char *config, const json_t *thresholds)
{
    static struct site_store site; /* the client keeps its strings */
    struct error why;
    struct job_store *store = NULL;
    if (site_store_load(&site, config, &why)) {
        if (!site.url && database_has_details())
            cli_usage_error("the other --clickhouse options need --clickhouse URL");
        if (site.url ? is_closed_to_user(&site) : !site.folder)
            return;
        store = site.url ? open_sites_database(&site, &why) : open_folder(site.folder, thresholds);
    }
    if (!store)
        error_prefix(&why, "the store of store.yaml is left out: ");
    *ARRAY_ADD(*stores) = store ? store : job_store_failed(&why);
}

job_store_list stores_open(const char *config, const json_t *thresholds)
{
    job_store_list stores = {0};
    struct error why;
    if (given.folder && (database_given.client.url || database_has_details()))
        cli_usage_error("give --dir or the --clickhouse options, not both");
    if (given.folder) {
        *ARRAY_ADD(stores) = open_folder(given.folder, thresholds);
    } else if (database_given.client.url) {
        struct job_store *store = open_database(&why);
        if (!store && job_database)
            cli_usage_error("%s", why.text);
        *ARRAY_ADD(stores) = store ? store : job_store_failed(&why);
    } else {
        add_sites_store(&stores, config, thresholds);
        *ARRAY_ADD(stores) = history_store_open(thresholds);
    }
    return stores;
}

/* Only the agent's group may read a node's files. */
static bool has_node_files(const char *folder)
{
    string_list hosts = file_list_paths("*", "%s", folder);
    bool has_any = false;
    *ARRAY_ADD(hosts) = alloc_string(folder);
    for (size_t i = 0; i < hosts.count && !has_any; i++) {
        string_list names = file_list("node-*.jvr", "%s", hosts.items[i]);
        has_any = names.count;
        string_list_free(&names);
    }
    string_list_free(&hosts);
    return has_any;
}

bool stores_read_stacks(const struct scope *scope, struct flame *out, struct error *why)
{
    if (!opened.is_database && !(opened.folder && has_node_files(opened.folder)))
        return true;
    if (!job_database)
        cli_hand_to_cluster("reading an agent's stacks", why);
    return job_database && job_database->read_stacks(opened.folder, scope, out, why);
}
