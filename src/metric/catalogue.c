#include "metric/catalogue.h"

#include <fnmatch.h>
#include <string.h>

const struct metric metric_catalogue[METRIC_COUNT] = {
#define X(id, name, kind, unit, scale, help) {name, METRIC_##kind, unit, scale, help},
    METRIC_CATALOGUE(X)
#undef X
};

enum metric_id metric_find(const char *name)
{
    enum metric_id id = 0;
    while (id < METRIC_COUNT && strcmp(metric_catalogue[id].name, name) != 0)
        id++;
    return id;
}

const struct metric *metric_describe(const char *name, enum metric_kind kind)
{
    for (const struct metric *metric = metric_catalogue; metric < metric_catalogue + METRIC_COUNT;
         metric++)
        if (metric->kind == kind && strncmp(metric->name, name, strcspn(metric->name, "*")) == 0 &&
            fnmatch(metric->name, name, 0) == 0)
            return metric;
    return NULL;
}
