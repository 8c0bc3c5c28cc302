#include "base/json.h"

#include <math.h>

#include "base/alloc.h"
#include "base/text.h"

json_t *json_printable(const char *bytes)
{
    if (!bytes)
        return json_null();
    char *copy = text_make_printable(alloc_string(bytes));
    json_t *string = json_string(copy);
    free(copy);
    return string;
}

json_t *json_measure(double value)
{
    if (!isfinite(value))
        return json_null();
    bool whole = fabs(value) < 0x1p62 && value == floor(value);
    return whole ? json_integer((json_int_t)value) : json_real(value);
}

double json_number_at(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

const char *json_string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

void json_put_number(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_measure(value));
}

void json_put_string(json_t *object, const char *key, const char *bytes)
{
    json_object_set_new(object, key, json_printable(bytes));
}

json_t *json_object_at(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}
