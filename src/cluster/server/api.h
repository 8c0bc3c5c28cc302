/* The JSON API's routes. docs/dashboards.md describes them. */
#pragma once

#include "cluster/server/exchange.h"
#include "config/library.h"
#include "query/store.h"

#define API_HIGHEST_PRICE 1e9

/* It owns none of them, and never changes, so any thread may answer. */
struct api {
    struct store *store;
    const struct library *library;
    const char *saved_folder; /* may be NULL */
    double gpu_hour_price;
    const char *currency;
};

/* Whether its answer can take long. */
bool api_asks_store(const struct request *request);
void api_answer(const struct api *api, const struct request *request, struct reply *reply);
