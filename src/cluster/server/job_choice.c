#include "cluster/server/job_choice.h"

string_list job_facet_values(const json_t *listing, enum job_facet facet)
{
    string_list values = {0};
    struct job_facets facets;
    struct text value;
    job_facets_read(&facets, listing);
    for (const char *rest = facets.of[facet]; job_facet_next_value(facet, &rest, &value);)
        *ARRAY_ADD(values) = alloc_format("%.*s", (int)value.length, value.start);
    job_facets_free(&facets);
    return values;
}

struct job_choice job_choice_read(const struct request *request)
{
    struct job_choice choice;
    for (enum job_facet facet = 0; facet < JOB_FACETS; facet++)
        choice.wanted[facet] = fields_find(&request->arguments, job_facet_names[facet]);
    return choice;
}

bool job_choice_is_empty(const struct job_choice *choice)
{
    for (enum job_facet facet = 0; facet < JOB_FACETS; facet++)
        if (choice->wanted[facet])
            return false;
    return true;
}

bool job_choice_has(const struct job_choice *choice, const json_t *listing)
{
    bool has = true;
    for (enum job_facet facet = 0; has && facet < JOB_FACETS; facet++) {
        if (!choice->wanted[facet])
            continue;
        string_list values = job_facet_values(listing, facet);
        has = string_list_has(&values, choice->wanted[facet]);
        string_list_free(&values);
    }
    return has;
}

struct scope job_choice_narrow(const struct job_choice *choice, const struct scope *scope)
{
    struct scope out = *scope;
    out.user = choice->wanted[FACET_USER];
    out.account = choice->wanted[FACET_ACCOUNT];
    return out;
}
