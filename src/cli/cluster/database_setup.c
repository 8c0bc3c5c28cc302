#include "cli/cluster/database_setup.h"

#include <string.h>

#define MAX_CLUSTER_BYTES 100

static int parse_days(const char *text)
{
    if (strcmp(text, "forever") == 0)
        return RETENTION_FOREVER;
    char *end;
    long days = strtol(text, &end, 10);
    if (*end || days < 1 || days > RETENTION_MAX_DAYS)
        cli_usage_error("the retention \"%s\" is neither \"forever\" nor a number of days from 1 "
                        "to %d",
                        text, RETENTION_MAX_DAYS);
    return (int)days;
}

static const char *parse_cluster(const char *text)
{
    size_t length =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (!length || length > MAX_CLUSTER_BYTES || text[length])
        cli_usage_error("the cluster \"%s\" must be named with at most %d letters, digits, _ and -",
                        text, MAX_CLUSTER_BYTES);
    return text;
}

bool database_setup_take_option(struct database_setup *setup, int option)
{
    if (option == SETUP_RETENTION)
        setup->wishes.retention_days[RETENTION_OF_SAMPLES] = parse_days(optarg);
    else if (option == SETUP_ROLLUP_RETENTION)
        setup->wishes.retention_days[RETENTION_OF_ROLLUPS] = parse_days(optarg);
    else if (option == SETUP_CLUSTER)
        setup->wishes.cluster = parse_cluster(optarg);
    else if (option == SETUP_SHARD)
        *ARRAY_ADD(setup->shard_urls) = optarg;
    else
        return database_take_option(&setup->database, option);
    return true;
}

struct clickhouse *database_setup_open(struct database_setup *setup)
{
    struct schema_wishes *wishes = &setup->wishes;
    if (setup->shard_urls.count && !wishes->cluster)
        cli_usage_error("--shard needs --cluster NAME");
    struct clickhouse *client = database_open(&setup->database);
    if (!client && (wishes->cluster || wishes->retention_days[RETENTION_OF_SAMPLES] ||
                    wishes->retention_days[RETENTION_OF_ROLLUPS]))
        cli_usage_error("--retention, --rollup-retention and --cluster need --clickhouse URL");
    EACH (url, setup->shard_urls) {
        struct clickhouse_options options = setup->database.options;
        options.url = *url;
        struct error why;
        struct clickhouse *shard = clickhouse_open(&options, &why);
        if (!shard)
            cli_usage_error("--shard: %s", why.text);
        *ARRAY_ADD(wishes->shards) = shard;
    }
    return client;
}
