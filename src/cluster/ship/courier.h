/* One round over a folder: what is new in its files goes into batches, and those to the server. */
#pragma once

#include "cluster/ship/cursor.h"
#include "cluster/ship/shipper.h"

struct courier {
    struct shipper_options options;
    say_function *say;
    struct cursor cursor;
    struct batch batch; /* one that could not be sent stays for the next round */
    struct schema_wishes wishes;
    struct schema schema;
    int64_t prepared_until_ns;
    bool cannot_save;
    bool has_suspects; /* a batch of several files was refused in this round */
};

void courier_init(struct courier *courier, const char *folder,
                  const struct shipper_options *options, say_function *say);
/* False if the server is out of reach. A file that cannot be read, or that the server refuses, is
 * only set aside for a while. */
bool courier_make_round(struct courier *courier, struct error *why);
/* The next round tries the files that are set aside too. */
void courier_recall(struct courier *courier);
size_t courier_count_unsent(const struct courier *courier);
void courier_free(struct courier *courier);
