#include "lookup/job_facets.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/buffer.h"

const char *const job_facet_names[JOB_FACETS] = {
    [FACET_USER] = "user",   [FACET_ACCOUNT] = "account", [FACET_PARTITION] = "partition",
    [FACET_STATE] = "state", [FACET_FINDING] = "finding", [FACET_ARRAY] = "array"};

static const char *member(const json_t *object, const char *key)
{
    const char *text = json_string_at(object, key);
    return text ? text : "";
}

/* One word for how the job went, whether its scheduler or its exit code told that. */
static char *name_state(const json_t *listing)
{
    const char *told = member(listing, "scheduler_state"), *state = member(listing, "state");
    double exit_code = json_number_at(listing, "exit_code");
    bool is_running = strcmp(state, JOB_FACET_RUNNING) == 0;
    char *name = alloc_string(is_running         ? state
                              : *told            ? told
                              : isnan(exit_code) ? state
                              : exit_code == 0   ? "completed"
                                                 : "failed");
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return name;
}

static char *name_findings(const json_t *listing)
{
    struct buffer ids = {0};
    const json_t *findings = json_object_get(listing, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *id = member(json_array_get(findings, i), "id");
        if (*id && !text_list_has(buffer_text(&ids), ' ', id))
            buffer_printf(&ids, "%s%s", ids.length ? " " : "", id);
    }
    return ids.bytes ? ids.bytes : alloc_string("");
}

void job_facets_read(struct job_facets *facets, const json_t *listing)
{
    for (enum job_facet facet = 0; facet < JOB_FACETS; facet++)
        facets->of[facet] = facet == FACET_STATE ? name_state(listing)
                            : facet == FACET_FINDING
                                ? name_findings(listing)
                                : alloc_string(member(listing, job_facet_names[facet]));
    facets->has_several_users = json_array_size(json_object_get(listing, "users")) > 1;
}

void job_facets_free(struct job_facets *facets)
{
    for (enum job_facet facet = 0; facet < JOB_FACETS; facet++)
        free(facets->of[facet]);
    *facets = (struct job_facets){0};
}

bool job_facet_next_value(enum job_facet facet, const char **rest, struct text *value)
{
    if (!*rest)
        return false;
    const char *space = facet == FACET_FINDING ? strchr(*rest, ' ') : NULL;
    *value = space ? (struct text){*rest, (size_t)(space - *rest)} : text_of(*rest);
    *rest = space ? space + 1 : NULL;
    return true;
}
