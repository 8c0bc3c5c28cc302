#include "cli/cluster/database.h"

#include "cli/cluster/secret.h"

#define PASSWORD_VARIABLE "CLICKHOUSE_PASSWORD"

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

struct clickhouse *database_open(struct database *database)
{
    struct clickhouse_options *options = &database->options;
    if (!options->url) {
        if (options->database || options->user || options->ca_file || database->password_file)
            cli_usage_error("the other --clickhouse options need --clickhouse URL");
        secret_forget(PASSWORD_VARIABLE);
        return NULL;
    }
    options->password = secret_read("password", database->password_file, PASSWORD_VARIABLE);
    secret_forget(PASSWORD_VARIABLE);
    if (!options->user)
        options->user = getenv("CLICKHOUSE_USER");
    struct error why;
    struct clickhouse *client = clickhouse_open(options, &why);
    if (!client)
        cli_usage_error("%s", why.text);
    return client;
}
