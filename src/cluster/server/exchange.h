/* A request and its reply, apart from the library that speaks HTTP. */
#pragma once

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_WRONG_METHOD = 405,
    HTTP_CONFLICT = 409,
    HTTP_TOO_LARGE = 413,
    HTTP_WRONG_TYPE = 415,
    HTTP_FAILURE = 500,
    HTTP_STORE_FAILURE = 502,
    HTTP_BUSY = 503,
    HTTP_TIMEOUT = 504,
};

struct field {
    char *name, *value;
};

typedef ARRAY(struct field) field_list;

struct viewer {
    const char *user; /* it points into the request's headers; NULL without --user-header */
    bool is_admin;    /* sees all jobs and hosts, and may save dashboards */
};

struct request {
    char *method, *path;
    int64_t asked_ns; /* when its head came */
    struct viewer viewer;
    field_list arguments, headers, cookies;
    struct buffer body;
};

struct reply {
    enum http_status status;
    const char *type;
    field_list headers;
    struct buffer body;
};

void fields_add(field_list *fields, const char *name, const char *value);
/* The first with this name, in any case; NULL if there is none. */
const char *fields_find(const field_list *fields, const char *name);

/* Appends a value as the API writes it, and takes it over. */
void exchange_put_json(struct buffer *out, json_t *value);
/* With the status OK. It takes the bytes over, and leaves `body` empty. */
void reply_with_body(struct reply *reply, const char *type, struct buffer *body);
/* Takes over `content`. */
void reply_with_json(struct reply *reply, enum http_status status, json_t *content);
/* With {"error": TEXT}. Returns false. */
bool reply_with_error(struct reply *reply, enum http_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void request_free(struct request *request);
void reply_free(struct reply *reply);
