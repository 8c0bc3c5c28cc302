#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    buffer->bytes = alloc_grow(buffer->bytes, &buffer->capacity, buffer->length + extra + 1, 1);
    return buffer->bytes + buffer->length;
}

void buffer_resize(struct buffer *buffer, size_t length)
{
    buffer->length = length;
    *buffer_reserve(buffer, 0) = '\0';
}

void buffer_drop_front(struct buffer *buffer, size_t length)
{
    if (length)
        memmove(buffer->bytes, buffer->bytes + length, buffer->length - length);
    buffer_resize(buffer, buffer->length - length);
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    if (length)
        memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer_resize(buffer, buffer->length + length);
}

void buffer_append_byte(struct buffer *buffer, unsigned byte)
{
    unsigned char value = (unsigned char)byte;
    buffer_append(buffer, &value, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    size_t room = 64;
    for (;;) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(buffer_reserve(buffer, room), room + 1, format, arguments);
        va_end(arguments);
        if (length < 0)
            length = 0;
        if ((size_t)length <= room) {
            buffer_resize(buffer, buffer->length + (size_t)length);
            return;
        }
        room = (size_t)length;
    }
}

struct text buffer_text(const struct buffer *buffer)
{
    return (struct text){buffer->bytes ? buffer->bytes : "", buffer->length};
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
