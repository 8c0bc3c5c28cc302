#include "cluster/server/exchange.h"

#include <stdarg.h>
#include <strings.h>

void fields_add(field_list *fields, const char *name, const char *value)
{
    *ARRAY_ADD(*fields) = (struct field){alloc_string(name), alloc_string(value)};
}

const char *fields_find(const field_list *fields, const char *name)
{
    EACH (field, *fields)
        if (strcasecmp(field->name, name) == 0)
            return field->value;
    return NULL;
}

static void fields_free(field_list *fields)
{
    EACH (field, *fields) {
        free(field->name);
        free(field->value);
    }
    free(fields->items);
}

static int append(const char *bytes, size_t length, void *body)
{
    buffer_append(body, bytes, length);
    return 0;
}

void exchange_put_json(struct buffer *out, json_t *value)
{
    json_dump_callback(value, append, out, JSON_COMPACT | JSON_REAL_PRECISION(13));
    json_decref(value);
}

void reply_with_body(struct reply *reply, const char *type, struct buffer *body)
{
    reply->status = HTTP_OK;
    reply->type = type;
    reply->body = *body;
    *body = (struct buffer){0};
}

void reply_with_json(struct reply *reply, enum http_status status, json_t *content)
{
    reply->status = status;
    reply->type = "application/json";
    exchange_put_json(&reply->body, content);
}

bool reply_with_error(struct reply *reply, enum http_status status, const char *format, ...)
{
    struct error why;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why.text, sizeof why.text, format, arguments);
    va_end(arguments);
    reply_with_json(reply, status, json_pack("{s:o}", "error", json_printable(why.text)));
    return false;
}

void request_free(struct request *request)
{
    free(request->method);
    free(request->path);
    fields_free(&request->arguments);
    fields_free(&request->headers);
    fields_free(&request->cookies);
    buffer_free(&request->body);
    *request = (struct request){0};
}

void reply_free(struct reply *reply)
{
    fields_free(&reply->headers);
    buffer_free(&reply->body);
    *reply = (struct reply){0};
}
