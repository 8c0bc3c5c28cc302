/* A growable run of bytes, always followed by a NUL. Zero is a valid empty buffer. */
#pragma once

#include "base/alloc.h"
#include "base/text.h"

struct buffer {
    char *bytes;
    size_t length, capacity;
};

/* Makes room for `extra` more bytes, and returns where they go. */
char *buffer_reserve(struct buffer *buffer, size_t extra);
/* Sets the length, after writing into reserved room or to cut the buffer short. */
void buffer_resize(struct buffer *buffer, size_t length);
void buffer_drop_front(struct buffer *buffer, size_t length);
void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_append_byte(struct buffer *buffer, unsigned byte);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
struct text buffer_text(const struct buffer *buffer);
void buffer_free(struct buffer *buffer);
