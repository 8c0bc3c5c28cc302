/* Reads the arguments of the API's addresses. Those that return false have filled in the reply. */
#pragma once

#include "cluster/server/exchange.h"
#include "query/store.h"

/* `known` are names, with blanks between them. */
bool arguments_check(const struct request *, const char *known, struct reply *);
/* Leaves `value` as it is if the argument is missing. */
bool arguments_number(const struct request *, const char *name, double least, double most,
                      double *value, struct reply *);

/* From host, gpu, job, from and to, as one step. The scope points into the request. Its two
 * lists must be freed, even after a failure. */
bool arguments_scope(const struct request *, struct scope *out, struct reply *);
/* Cuts a scope into steps, by step or points. */
bool arguments_steps(const struct request *, struct scope *scope, struct reply *);
