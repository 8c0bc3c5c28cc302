#include "cli/cluster/database.h"

#include <string.h>

#define PASSWORD_VARIABLE "CLICKHOUSE_PASSWORD"
#define MAX_PASSWORD_BYTES 4096

bool database_take_option(struct database *database, int option)
{
    const char **places[] = {&database->options.url, &database->options.database,
                             &database->options.user, &database->password_file,
                             &database->options.ca_file};
    if (option < DATABASE_URL || option > DATABASE_CA)
        return false;
    *places[option - DATABASE_URL] = optarg;
    return true;
}

/* Blanks may belong to a password, so only the line's end is dropped. */
static char *read_password(const char *path)
{
    struct error why;
    char *password = alloc_zeroed(MAX_PASSWORD_BYTES + 2, 1);
    FILE *file = fopen(path, "re");
    if (!file || (!fgets(password, MAX_PASSWORD_BYTES + 2, file) && ferror(file))) {
        error_system(&why, "cannot read the password from %s", path);
        cli_fail(&why);
    }
    fclose(file);
    password[strcspn(password, "\r\n")] = '\0';
    if (strlen(password) > MAX_PASSWORD_BYTES) {
        error_set(&why, "the password in %s has more than %d bytes", path, MAX_PASSWORD_BYTES);
        cli_fail(&why);
    }
    return password;
}

struct clickhouse *database_open(struct database *database)
{
    struct clickhouse_options *options = &database->options;
    if (!options->url) {
        if (options->database || options->user || options->ca_file || database->password_file)
            cli_usage_error("the other --clickhouse options need --clickhouse URL");
        unsetenv(PASSWORD_VARIABLE);
        return NULL;
    }
    const char *inherited = getenv(PASSWORD_VARIABLE);
    options->password = database->password_file ? read_password(database->password_file)
                                                : alloc_string(inherited ? inherited : "");
    /* Users' collectors would inherit it. */
    unsetenv(PASSWORD_VARIABLE);
    if (!options->user)
        options->user = getenv("CLICKHOUSE_USER");
    struct error why;
    struct clickhouse *client = clickhouse_open(options, &why);
    if (!client)
        cli_usage_error("%s", why.text);
    return client;
}
