#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define FORMAT_TEXT(error, format)                                                                 \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf((error)->text, sizeof(error)->text, format, arguments);                          \
        va_end(arguments);                                                                         \
    } while (0)

static void append(struct error *error, const char *words)
{
    size_t used = strlen(error->text);
    text_copy(text_of(words), error->text + used, sizeof error->text - used);
}

static bool set_code(struct error *error, enum reason_code code)
{
    error->code = code;
    error->remedy = NULL;
    return false;
}

bool error_set(struct error *error, const char *format, ...)
{
    FORMAT_TEXT(error, format);
    return set_code(error, REASON_FAILED);
}

bool error_coded(struct error *error, enum reason_code code, const char *format, ...)
{
    FORMAT_TEXT(error, format);
    return set_code(error, code);
}

bool error_from_reason(struct error *error, struct reason reason)
{
    return error_coded(error, reason.code, "%s", reason_text(reason));
}

bool error_system(struct error *error, const char *format, ...)
{
    int cause = errno;
    FORMAT_TEXT(error, format);
    append(error, ": ");
    append(error, strerror(cause));
    errno = cause;
    return set_code(error, cause == EACCES || cause == EPERM ? REASON_NO_PERMISSION
                           : cause == EOPNOTSUPP             ? REASON_NO_HARDWARE
                                                             : REASON_FAILED);
}

bool error_prefix(struct error *error, const char *format, ...)
{
    struct error cause = *error;
    FORMAT_TEXT(error, format);
    append(error, cause.text);
    return false;
}

bool error_advise(struct error *error, const char *remedy)
{
    error->remedy = remedy;
    return false;
}
