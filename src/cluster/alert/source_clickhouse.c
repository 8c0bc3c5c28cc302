/* ClickHouse as a source of alerts. The signals in `job_files` are renewed only when a file has
 * grown by a quarter, so a recording that grows is read from `recordings`. */
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "cluster/alert/source.h"
#include "cluster/clickhouse/schema.h"
#include "cluster/clickhouse/sql.h"
#include "cluster/clickhouse/store.h"
#include "cluster/clickhouse/stored_file.h"

#define BLOCKS_AT_ONCE 2048
/* A query costs the server more than the minute of a recording that it gives. */
#define RECORDINGS_AT_ONCE 128
#define BLOCKS_OF_SHORT 16

struct clickhouse_source {
    struct alert_source source;
    struct clickhouse *client;
};

struct reply {
    struct clickhouse *client;
    struct buffer bytes;
    struct wire_input in;
    bool has_come;
};

/* Frees the SQL. */
static struct reply ask(struct alert_source *source, char *sql, struct error *why)
{
    struct reply reply = {.client = ((struct clickhouse_source *)source)->client};
    reply.has_come = sql_fetch(reply.client, sql, &reply.bytes, why) == CLICKHOUSE_DONE;
    reply.in.rest = buffer_text(&reply.bytes);
    return reply;
}

static bool has_row(const struct reply *reply)
{
    return reply->has_come && reply->in.rest.length && !reply->in.failed;
}

static bool finish(struct reply *reply, struct error *why)
{
    bool is_whole = reply->has_come && sql_check_reply(reply->client, &reply->in, why);
    buffer_free(&reply->bytes);
    return is_whole;
}

static const char *read_string(struct reply *reply, struct pool *pool)
{
    return pool_keep(pool, field_get_string(&reply->in));
}

/* Only an agent writes the rows whose edge is 2. */
static bool list_agents(struct alert_source *source, struct source_listing *out, struct error *why)
{
    struct reply reply =
        ask(source,
            alloc_string("SELECT host, toUInt32(max(toUInt32(last) * (edge = 2))) FROM hosts "
                         "GROUP BY host ORDER BY host"),
            why);
    out->is_empty = !has_row(&reply);
    while (has_row(&reply)) {
        struct listed_agent agent = {.host = read_string(&reply, &out->pool)};
        agent.last_s = (int64_t)wire_get_fixed(&reply.in, 4);
        if (agent.last_s)
            *ARRAY_ADD(out->agents) = agent;
    }
    return finish(&reply, why);
}

/* A recording's place is the condition that picks its rows. */
static bool list_recordings(struct alert_source *source, int64_t now_s, struct source_listing *out,
                            struct error *why)
{
    struct reply reply =
        ask(source,
            alloc_format("SELECT job, host, source, max(version), max(last) FROM job_files "
                         "WHERE job GLOBAL IN (SELECT job FROM job_files "
                         "WHERE toUInt32(running_until) >= %" PRId64 ") "
                         "GROUP BY job, host, source ORDER BY job, host, source",
                         now_s),
            why);
    while (has_row(&reply)) {
        struct listed_recording *recording = ARRAY_ADD(out->recordings);
        struct buffer condition = {0};
        recording->job = read_string(&reply, &out->pool);
        buffer_printf(&condition, "job = ");
        sql_quote(&condition, recording->job);
        buffer_printf(&condition, " AND host = ");
        sql_quote(&condition, read_string(&reply, &out->pool));
        recording->key = wire_get_fixed(&reply.in, 8);
        buffer_printf(&condition, " AND source = %" PRIu64, recording->key);
        recording->place = pool_keep(&out->pool, condition.bytes);
        recording->version = wire_get_fixed(&reply.in, 8);
        recording->last_s = (int64_t)wire_get_fixed(&reply.in, 4);
        out->is_empty = false;
    }
    return finish(&reply, why);
}

static bool list(struct alert_source *source, int64_t now_s, struct source_listing *out,
                 struct error *why)
{
    return schema_check(((struct clickhouse_source *)source)->client, why) &&
           list_agents(source, out, why) && list_recordings(source, now_s, out, why);
}

static int64_t first_block(const struct wanted_bytes *wanted)
{
    return wanted->from / RECORDING_BLOCK_BYTES;
}

static void add_condition(struct buffer *sql, const struct wanted_bytes *wanted, int64_t first,
                          int64_t blocks)
{
    buffer_printf(sql, "%s(%s AND block >= %" PRId64 " AND block < %" PRId64 ")",
                  sql->length ? " OR " : "", (const char *)wanted->recording->place, first,
                  first + blocks);
}

/* Gives each the blocks that follow each other from its first on. Frees the condition. */
static bool fetch_blocks(struct alert_source *source, struct buffer condition, wanted_list wanted,
                         struct error *why)
{
    struct reply reply =
        ask(source,
            alloc_format("SELECT source, block, argMax(bytes, size) FROM recordings WHERE %s "
                         "GROUP BY source, block ORDER BY source, block",
                         condition.bytes),
            why);
    buffer_free(&condition);
    while (has_row(&reply)) {
        uint64_t key = wire_get_fixed(&reply.in, 8);
        int64_t block = (int64_t)wire_get_fixed(&reply.in, 4);
        struct text bytes = field_get_text(&reply.in);
        struct wanted_bytes **one = ARRAY_FIND(each, wanted, (*each)->recording->key == key);
        if (one && !reply.in.failed &&
            (block - first_block(*one)) * RECORDING_BLOCK_BYTES == (int64_t)(*one)->fetched.length)
            buffer_append(&(*one)->fetched, bytes.start, bytes.length);
    }
    return finish(&reply, why);
}

static bool fetch(struct alert_source *source, wanted_list wanted, struct error *why)
{
    for (size_t first = 0; first < wanted.count; first += RECORDINGS_AT_ONCE) {
        size_t left = wanted.count - first;
        wanted_list some = {.items = wanted.items + first,
                            .count = left < RECORDINGS_AT_ONCE ? left : RECORDINGS_AT_ONCE};
        struct buffer condition = {0};
        EACH (one, some)
            add_condition(&condition, *one, first_block(*one), BLOCKS_OF_SHORT);
        if (!fetch_blocks(source, condition, some, why))
            return false;
        EACH (one, some)
            (*one)->is_fetched =
                (*one)->fetched.length < (size_t)BLOCKS_OF_SHORT * RECORDING_BLOCK_BYTES;
    }
    return true;
}

static bool copy_fetched(const struct wanted_bytes *wanted, int fd, struct error *why)
{
    return (lseek(fd, first_block(wanted) * RECORDING_BLOCK_BYTES, SEEK_SET) >= 0 &&
            file_write_all(fd, wanted->fetched.bytes, wanted->fetched.length)) ||
           error_system(why, "cannot hold a recording in memory");
}

/* Piece by piece, since a reply has a limit. */
static bool copy_long(struct alert_source *source, const struct wanted_bytes *wanted, int fd,
                      struct error *why)
{
    struct wanted_bytes piece = {.recording = wanted->recording, .from = wanted->from},
                        *one = &piece;
    bool works = true;
    for (bool is_full = true; works && is_full;) {
        struct buffer condition = {0};
        add_condition(&condition, &piece, first_block(&piece), BLOCKS_AT_ONCE);
        works = fetch_blocks(source, condition, (wanted_list){&one, 1, 1}, why) &&
                copy_fetched(&piece, fd, why);
        is_full = piece.fetched.length == (size_t)BLOCKS_AT_ONCE * RECORDING_BLOCK_BYTES;
        piece.from += (off_t)piece.fetched.length;
        buffer_free(&piece.fetched);
    }
    return works;
}

/* What has been read before is a hole in the copy, which takes no memory. */
static bool open_recording(struct alert_source *source, const struct wanted_bytes *wanted, int *fd,
                           struct error *why)
{
    *fd = memfd_create("recording", MFD_CLOEXEC);
    if (*fd < 0)
        return error_system(why, "cannot hold a recording in memory");
    bool works =
        wanted->is_fetched ? copy_fetched(wanted, *fd, why) : copy_long(source, wanted, *fd, why);
    if (!works || lseek(*fd, 0, SEEK_END) <= 0)
        file_close(fd);
    return works;
}

static bool load(struct alert_source *source, const struct listed_recording *recording,
                 struct job_file **out, struct error *why)
{
    struct reply reply = ask(source,
                             alloc_format("SELECT " STORED_FILE_COLUMNS " FROM job_files WHERE %s "
                                          "ORDER BY version DESC LIMIT 1",
                                          (const char *)recording->place),
                             why);
    *out = has_row(&reply) ? stored_file_get(&reply.in) : NULL;
    if (finish(&reply, why))
        return true;
    job_file_free(*out);
    *out = NULL;
    return false;
}

static void close_source(struct alert_source *source)
{
    source->store->methods->close(source->store);
    free(source->name);
    free(source);
}

struct alert_source *alert_source_of_clickhouse(struct clickhouse *client)
{
    struct clickhouse_source *database = alloc_zeroed(1, sizeof *database);
    char *url = http_base_url(clickhouse_url(client));
    database->client = client;
    database->source =
        (struct alert_source){.name = alloc_format("%s/%s", url, clickhouse_database(client)),
                              .store = store_open_clickhouse(client),
                              .is_remote = true,
                              .list = list,
                              .fetch = fetch,
                              .open = open_recording,
                              .load = load,
                              .close = close_source};
    free(url);
    return &database->source;
}
