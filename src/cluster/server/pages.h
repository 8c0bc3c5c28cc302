/* All that is not the API: the page, its script and styles, and the form for the token. */
#pragma once

#include "cluster/server/guard.h"

/* Nothing inline, nothing from elsewhere, and no frames around it. */
#define PAGES_POLICY                                                                               \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " \
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

void pages_answer(const struct guard *, const struct request *, struct reply *);
