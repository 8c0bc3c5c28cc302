#include "base/reason.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/intern.h"

#define DETAIL_MAX_BYTES 2048

static const struct {
    const char *name, *sentence;
} codes[] = {
#define X(id, name, sentence) {name, sentence},
    REASON_CODES(X)
#undef X
};

struct reason reason_format(enum reason_code code, const char *format, ...)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct intern details;
    char text[DETAIL_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (strcmp(text, codes[code].sentence) == 0)
        return (struct reason){code, NULL};
    pthread_mutex_lock(&lock);
    const char *detail = intern_get(&details, intern_add(&details, text, strlen(text)));
    pthread_mutex_unlock(&lock);
    return (struct reason){code, detail};
}

const char *reason_text(struct reason reason)
{
    return reason.detail ? reason.detail : codes[reason.code].sentence;
}

const char *reason_code_name(enum reason_code code)
{
    return codes[code].name;
}

enum reason_code reason_code_find(const char *name)
{
    for (enum reason_code code = REASON_OTHER; code < COUNT_OF(codes); code++)
        if (strcmp(codes[code].name, name) == 0)
            return code;
    return REASON_OTHER;
}

bool reason_is_lack_of_gpu(enum reason_code code)
{
    return code == REASON_NO_GPU || code == REASON_NO_GPU_FOR_JOB || code == REASON_GPUS_DENIED;
}
