/* Saved dashboards: one JSON file each, in a folder that several servers may share. */
#pragma once

#include "cluster/server/exchange.h"

struct saved_place {
    const char *folder; /* NULL if there is none, so that nothing can be saved */
    const char *name;
    const string_list *default_keys;
};

/* $XDG_DATA_HOME/jobvitals/dashboards, or NULL without a home. The caller frees it. */
char *saved_default_folder(void);

/* A new object: panels, revision, default_panels, and problem. A file that cannot be used has a
 * problem, and the default panels. */
json_t *saved_read(const struct saved_place *place);
/* `edit` has the panels, and the revision that they were made from. Replies with what is saved
 * afterwards, and with an error beside it if that is not the edit. */
void saved_write(const struct saved_place *place, const json_t *edit, struct reply *reply);
