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

static pthread_mutex_t details_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_details(void)
{
    pthread_mutex_lock(&details_lock);
}

static void unlock_details(void)
{
    pthread_mutex_unlock(&details_lock);
}

/* A helper that is forked while another thread holds the lock would wait for it for ever. */
static void guard_forks(void)
{
    pthread_atfork(lock_details, unlock_details, unlock_details);
}

struct reason reason_format(enum reason_code code, const char *format, ...)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static struct intern details;
    char text[DETAIL_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (strcmp(text, codes[code].sentence) == 0)
        return (struct reason){code, NULL};
    pthread_once(&once, guard_forks);
    lock_details();
    const char *detail = intern_get(&details, intern_add(&details, text, strlen(text)));
    unlock_details();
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
