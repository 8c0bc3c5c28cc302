#include "cluster/clickhouse/setup.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"

#define MAX_REPLY_BYTES ((size_t)MIB)

static const char *const property_names[PROPERTIES] = {"retention_days", "rollup_retention_days",
                                                       "schema_version", "cluster", "jobs_version"};

bool setup_send(struct setup *setup, bool is_outside_database)
{
    struct clickhouse_request request = {.sql = setup->sql.bytes,
                                         .limit_bytes = MAX_REPLY_BYTES,
                                         .is_outside_database = is_outside_database};
    setup->status = clickhouse_send(setup->client, &request, &setup->reply, setup->why);
    buffer_resize(&setup->sql, 0);
    return setup->status == CLICKHOUSE_DONE;
}

int setup_number(const struct setup *setup, enum property_id id)
{
    return (int)max64(min64(strtol(setup->properties[id].value, NULL, 10), INT32_MAX), 0);
}

const char *setup_suffix(const struct setup *setup)
{
    return *setup->properties[PROPERTY_CLUSTER].value ? TABLE_LOCAL_SUFFIX : "";
}

bool setup_read_properties(struct setup *setup)
{
    memset(setup->properties, 0, sizeof setup->properties);
    if (!RUN(setup, "SELECT name, argMax(value, revision), max(revision) FROM properties "
                    "GROUP BY name"))
        return setup->status == CLICKHOUSE_NO_SCHEMA;
    struct text rest = buffer_text(&setup->reply);
    for (struct text line, name, value; text_split(&rest, '\n', &line);) {
        if (!text_split(&line, '\t', &name) || !text_split(&line, '\t', &value))
            continue;
        for (size_t id = 0; id < PROPERTIES; id++) {
            struct property *property = &setup->properties[id];
            if (text_equals(name, property_names[id]) && text_integer(&line, &property->revision))
                text_copy(value, property->value, sizeof property->value);
        }
    }
    return setup_number(setup, PROPERTY_VERSION) <= SCHEMA_VERSION ||
           error_set(setup->why,
                     "the database %s at %s has schema version %d, which is newer than this "
                     "jobvitals knows (%d); upgrade jobvitals",
                     clickhouse_database(setup->client), clickhouse_url(setup->client),
                     setup_number(setup, PROPERTY_VERSION), SCHEMA_VERSION);
}

bool setup_set_property(struct setup *setup, enum property_id id, const char *value,
                        int64_t revision)
{
    struct property *property = &setup->properties[id];
    text_copy(text_of(value), property->value, sizeof property->value);
    property->revision = revision;
    buffer_printf(&setup->sql, "INSERT INTO properties SELECT '%s', ", property_names[id]);
    sql_quote(&setup->sql, value);
    return RUN(setup, ", toUInt64(%" PRId64 ")", revision);
}

bool setup_set_number(struct setup *setup, enum property_id id, int number, int64_t revision)
{
    char value[16];
    snprintf(value, sizeof value, "%d", number);
    return setup_set_property(setup, id, value, revision);
}

void setup_free(struct setup *setup)
{
    buffer_free(&setup->sql);
    buffer_free(&setup->reply);
}
