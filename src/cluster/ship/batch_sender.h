/* One round over a folder: what is new in its files goes into batches, and those to the server. */
#pragma once

#include "cluster/clickhouse/schema.h"
#include "cluster/say.h"
#include "cluster/ship/cursor.h"

/* What it points to must last as long as the process. */
struct shipper_options {
    struct clickhouse *client;
    const struct schema_choices *choices;
    const json_t *thresholds;
    int64_t flush_ns;
};

struct batch_sender {
    struct shipper_options options;
    say_function *say;
    struct cursor cursor;
    struct batch batch; /* one that could not be sent stays for the next round */
    struct schema_choices choices;
    struct schema schema;
    int64_t prepared_until_ns;
    string_list stale_jobs; /* whose totals are behind their files */
    bool knows_stale_jobs;  /* those from before this start too */
    int64_t totals_due_ns;
    int64_t renewal_due_ns; /* of coarse rollups */
    bool cannot_save, cannot_renew;
    bool must_retry_singly; /* a batch of several files was refused in this round */
};

void batch_sender_init(struct batch_sender *sender, const char *folder,
                       const struct shipper_options *options, say_function *say);
/* False if the server is out of reach. A file that cannot be read, or that the server refuses, is
 * only postponed for a while. */
bool batch_sender_send_new(struct batch_sender *sender, struct error *why);
/* The next round tries the files that are postponed too. */
void batch_sender_retry_postponed(struct batch_sender *sender);
size_t batch_sender_count_unsent(const struct batch_sender *sender);
void batch_sender_free(struct batch_sender *sender);
