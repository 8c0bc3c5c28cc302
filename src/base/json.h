/* Shorthands for jansson. Reading a member that is missing or of another type is safe. */
#pragma once

#include <jansson.h>

/* A new JSON string from any bytes; null for NULL. */
json_t *json_printable(const char *bytes);
/* A new JSON number, whole where the value is; null for NaN. */
json_t *json_measure(double value);
/* NaN when missing. */
double json_number_at(const json_t *object, const char *key);
/* NULL when missing. */
const char *json_string_at(const json_t *object, const char *key);
/* Sets a member to json_measure of the value. */
void json_put_number(json_t *object, const char *key, double value);
/* Sets a member to json_printable of the bytes. */
void json_put_string(json_t *object, const char *key, const char *bytes);
/* The member object, which is added if need be. It belongs to `object`. */
json_t *json_object_at(json_t *object, const char *key);
