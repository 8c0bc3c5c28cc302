#include "metric/catalogue.h"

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
