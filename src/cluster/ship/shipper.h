/* Sends a host's folder to ClickHouse from a thread of its own, as its files grow.
 * Any thread may call these. All but the first take NULL for an agent that ships nothing. */
#pragma once

#include "cluster/ship/batch_sender.h"

struct shipper;

/* It begins with the backlog. NULL on failure. */
struct shipper *shipper_start(const char *folder, const struct shipper_options *options,
                              say_function *say, struct error *why);
/* Call before making a file, and once it is closed. Files that are not held are final, with or
 * without an end record. */
void shipper_hold(struct shipper *shipper, const char *name);
void shipper_release(struct shipper *shipper, const char *name);
/* Whether the database has all of this file. True if there is no shipper. */
bool shipper_has_sent(struct shipper *shipper, const char *name);
/* Sends what remains, until the deadline at most, and says so if that was not all. */
void shipper_stop(struct shipper *shipper, int64_t deadline_ns);
void shipper_free(struct shipper *shipper);
