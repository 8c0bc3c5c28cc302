/* Makes a measure's lines from its series, for either store. */
#pragma once

#include "base/intern.h"
#include "cluster/overlaps.h"
#include "query/store.h"

struct line_builder {
    const struct measure *measure;
    struct store_lines *out;
    struct intern keys;       /* gives a line's position */
    ARRAY(double *) divisors; /* by line and step */
};

void line_builder_start(struct line_builder *builder, const struct measure *measure,
                        const struct scope *scope, struct store_lines *out);
/* `position` is that of the series' selection, and `steps` has a tally for each step. It may take
 * the keys over, and then leaves the list empty. False if there are too many lines. */
bool line_builder_add(struct line_builder *builder, size_t position, string_list *keys,
                      const struct tally *steps, struct error *why);
/* Also after a failure. */
void line_builder_finish(struct line_builder *builder);
