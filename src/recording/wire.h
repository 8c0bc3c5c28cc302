/* The recording's header, record frames and integers. docs/recording-format.md specifies them. */
#pragma once

#include "base/buffer.h"

#define WIRE_MAGIC "\x89JVR\r\n\x1a\n"
#define WIRE_MAGIC_BYTES 8
#define WIRE_HEADER_BYTES 12
#define WIRE_SYNC 0xA7
#define WIRE_MAX_PAYLOAD_BYTES ((size_t)4 * 1024 * 1024)
#define WIRE_MAX_FRAME_HEAD_BYTES 7

enum record_type {
    RECORD_META = 1,
    RECORD_SERIES = 2,
    RECORD_KEY_FRAME = 3,
    RECORD_SAMPLE = 4,
    RECORD_END = 5,
    RECORD_MARK = 6,
    RECORD_CELL = 7,
    RECORD_STACK_TABLE = 8,
    RECORD_STACK_COUNTS = 9,
    RECORD_OWNER = 10,
    RECORD_STACK_THREADS = 13,
    RECORD_MEMORY_STEPS = 11,
    RECORD_META_COPY = 16,
};

struct record {
    unsigned type;
    struct text payload;
    size_t size; /* with the frame */
};

enum frame_status {
    FRAME_WHOLE,
    FRAME_SHORT, /* sound so far; record.size says how many bytes to try again with */
    FRAME_BAD,   /* record.size is the number of bytes that it took to tell */
};

void wire_put_header(struct buffer *out);
void wire_put_record(struct buffer *out, unsigned type, struct text payload);
enum frame_status wire_parse_record(struct text bytes, struct record *record);
/* The same without a check of the payload, for a record that has had one. */
enum frame_status wire_parse_frame(struct text bytes, struct record *record);

void wire_put_unsigned(struct buffer *out, uint64_t value);
void wire_put_signed(struct buffer *out, int64_t value);
void wire_put_fixed(struct buffer *out, uint64_t value, size_t size);
void wire_put_real(struct buffer *out, double value);
void wire_put_string(struct buffer *out, const char *string);
/* Its length, then a zlib stream, which must end the payload. */
void wire_put_packed(struct buffer *out, struct text plain);
enum wire_effort {
    WIRE_SMALL,  /* as above */
    WIRE_QUICK,  /* three times as fast */
    WIRE_STORED, /* the stream holds the bytes as they are */
};
void wire_put_packed_with(struct buffer *out, struct text plain, enum wire_effort effort);

/* Reads past the end yield zeros and set `failed`, so that callers check once. */
struct wire_input {
    struct text rest;
    bool failed;
};

uint64_t wire_get_unsigned(struct wire_input *in);
int64_t wire_get_signed(struct wire_input *in);
/* The same for a loop over many, in two's complement. Returns where the next one starts, or NULL if
 * this one is cut short. */
static inline const unsigned char *wire_next_signed(const unsigned char *next,
                                                    const unsigned char *end, uint64_t *out)
{
    uint64_t coded = 0;
    for (unsigned shift = 0; next < end && shift < 64; shift += 7) {
        coded |= (uint64_t)(*next & 0x7F) << shift;
        if (*next++ < 0x80) {
            *out = coded >> 1 ^ (0 - (coded & 1));
            return next;
        }
    }
    return NULL;
}
uint64_t wire_get_fixed(struct wire_input *in, size_t size);
double wire_get_real(struct wire_input *in);
/* These point into the input. */
const unsigned char *wire_get_bytes(struct wire_input *in, size_t count);
const char *wire_get_string(struct wire_input *in);
/* Unpacks the rest of the input into `plain`, and goes on reading from there. */
bool wire_unpack(struct wire_input *in, struct buffer *plain);
/* The same for at most so many bytes. Returns the length of the whole, or 0 on failure. */
size_t wire_unpack_start(struct wire_input *in, size_t most, struct buffer *plain);
