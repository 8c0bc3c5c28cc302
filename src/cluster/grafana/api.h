/* Requests to Grafana's HTTP API. */
#pragma once

#include "cluster/grafana/grafana.h"

/* Takes the URL and the status. */
#define GRAFANA_WRONG_ADDRESS                                                                      \
    "%s does not answer as Grafana's API does (status %ld); give the address of its home page"

struct grafana_api;

/* Checks the options, and sends nothing. NULL on failure. */
struct grafana_api *grafana_api_open(const struct grafana_install *options, struct error *why);
void grafana_api_close(struct grafana_api *api);

/* Returns the HTTP status, or 0 if no answer came from Grafana. With 200, `result` is set to the
 * new "result" of the reply; with any other, `why` is set. `body` may be NULL. */
int grafana_api_call(struct grafana_api *api, const char *method, const char *path,
                     const json_t *body, json_t **result, struct error *why);
/* Whether the latest reply with status 400 said that a name is in use. */
bool grafana_api_found_name_taken(const struct grafana_api *api);
