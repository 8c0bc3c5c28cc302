#include "cluster/server/pages.h"

#include <string.h>

#include "config/built_in.h"
#include "render/report_page.h"

#define ICON                                                                                       \
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E"          \
    "%3Crect width='24' height='24' rx='6' fill='%230b66b3'/%3E%3Cpath d='M4 13h4l2-6 4 11 2-5h4'" \
    " fill='none' stroke='white' stroke-width='2' stroke-linejoin='round'/%3E%3C/svg%3E"
#define HEAD                                                                                       \
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"                              \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"                   \
    "<meta name=\"color-scheme\" content=\"light dark\">\n"                                        \
    "<link rel=\"icon\" href=\"" ICON "\">\n<title>jobvitals</title>\n"
#define FORM_STYLE                                                                                 \
    "body{font:15px/1.5 system-ui,sans-serif;max-width:28em;margin:18vh auto;padding:0 20px}"      \
    "form{display:flex;gap:8px}input{flex:1;min-width:0}input,button{font:inherit;padding:6px "    \
    "12px}"

static void start(struct reply *reply, enum http_status status, const char *type, const char *text)
{
    reply->status = status;
    reply->type = type;
    buffer_append(&reply->body, text, strlen(text));
}

/* It keeps the other arguments, so that a link leads where it should. */
static void ask_for_token(const struct request *request, struct reply *reply)
{
    struct buffer *out = &reply->body;
    struct error why;
    char nonce[GUARD_SECRET_SIZE];
    start(reply, HTTP_UNAUTHORIZED, "text/html; charset=utf-8", HEAD);
    if (guard_make_secret(nonce, &why)) {
        char *policy = alloc_format("default-src 'none'; style-src 'nonce-%s'; img-src data:; "
                                    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
                                    nonce);
        fields_add(&reply->headers, "Content-Security-Policy", policy);
        free(policy);
        buffer_printf(out, "<style nonce=\"%s\">" FORM_STYLE "</style>\n", nonce);
    }
    buffer_printf(out,
                  "<h1>jobvitals</h1>\n<p>%sThe token is in the address that <code>jobvitals "
                  "serve</code> printed, or in its <code>JOBVITALS_TOKEN</code>.</p>\n"
                  "<form action=\".\">\n",
                  fields_find(&request->arguments, "token") ? "<b>That token is wrong.</b> " : "");
    EACH (argument, request->arguments) {
        if (strcasecmp(argument->name, "token") == 0)
            continue;
        buffer_printf(out, "<input type=\"hidden\" name=\"");
        report_page_escape(out, argument->name);
        buffer_printf(out, "\" value=\"");
        report_page_escape(out, argument->value);
        buffer_printf(out, "\">\n");
    }
    buffer_printf(out, "<input type=\"password\" name=\"token\" aria-label=\"Token\" "
                       "placeholder=\"Token\" required autofocus>\n<button>Sign in</button>\n"
                       "</form>\n</html>\n");
}

/* The script takes the key, and takes the token out of the address. A redirect could not carry the
 * key, and would fail clients that keep no cookies. */
static void show_dashboard(const char *key, struct reply *reply)
{
    start(reply, HTTP_OK, "text/html; charset=utf-8", HEAD);
    if (!*built_in_script) {
        buffer_printf(&reply->body, "<p>This jobvitals was built without its pages, which need "
                                    "npm; see docs/install.md. The JSON API works.</p>\n</html>\n");
        return;
    }
    buffer_printf(&reply->body,
                  "<link rel=\"stylesheet\" href=\"bundle.css\">\n<body data-key=\"%s\">\n"
                  "<noscript>The dashboards need JavaScript.</noscript>\n"
                  "<script src=\"bundle.js\"></script>\n<script src=\"start.js\"></script>\n"
                  "</body>\n</html>\n",
                  key);
}

void pages_answer(const struct guard *guard, const struct request *request, struct reply *reply)
{
    static const struct {
        const char *path, *type, *text;
    } files[] = {
        {"/bundle.css", "text/css; charset=utf-8", built_in_styles},
        {"/bundle.js", "text/javascript; charset=utf-8", built_in_script},
        {"/start.js", "text/javascript; charset=utf-8", "jobvitals.showDashboard();\n"},
    };
    bool is_front = strcmp(request->path, "/") == 0;
    bool may_see = guard_access(guard, request) != ACCESS_NONE;
    if (is_front && guard_sign_in(guard, request, reply)) {
        show_dashboard(guard->key, reply);
    } else if (is_front && may_see && !fields_find(&request->arguments, "token")) {
        show_dashboard("", reply);
    } else if (is_front) {
        ask_for_token(request, reply);
    } else if (!may_see) {
        reply_with_error(reply, HTTP_UNAUTHORIZED, "sign in at /?token=TOKEN");
    } else {
        for (size_t i = 0; i < COUNT_OF(files); i++)
            if (strcmp(request->path, files[i].path) == 0)
                start(reply, HTTP_OK, files[i].type, files[i].text);
        if (!reply->status)
            reply_with_error(reply, HTTP_NOT_FOUND, "there is no such page");
    }
}
