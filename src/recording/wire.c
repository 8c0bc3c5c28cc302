#include "recording/wire.h"

#include <string.h>
#include <zlib.h>

#include "base/number.h"
#include "jobvitals/version.h"

#define SMALL_WINDOW_BITS 13
#define SMALL_MEMORY_LEVEL 4

#define CRC_BYTES 4
#define LONGEST_INTEGER_BYTES 10

static uint32_t checksum(const char *bytes, size_t length)
{
    return (uint32_t)crc32(0, (const Bytef *)bytes, (uInt)length);
}

void wire_put_unsigned(struct buffer *out, uint64_t value)
{
    unsigned char bytes[LONGEST_INTEGER_BYTES];
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[length++] = (unsigned char)(value | 0x80);
    bytes[length++] = (unsigned char)value;
    buffer_append(out, bytes, length);
}

void wire_put_signed(struct buffer *out, int64_t value)
{
    wire_put_unsigned(out, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

void wire_put_fixed(struct buffer *out, uint64_t value, size_t size)
{
    unsigned char bytes[sizeof value];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (value >> (8 * i)) & 0xFF;
    buffer_append(out, bytes, size);
}

void wire_put_real(struct buffer *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    wire_put_fixed(out, bits, sizeof bits);
}

void wire_put_string(struct buffer *out, const char *string)
{
    buffer_append(out, string, strlen(string) + 1);
}

void wire_put_packed_with(struct buffer *out, struct text plain, enum wire_effort effort)
{
    static const int levels[] = {[WIRE_SMALL] = Z_DEFAULT_COMPRESSION,
                                 [WIRE_QUICK] = Z_BEST_SPEED,
                                 [WIRE_STORED] = Z_NO_COMPRESSION};
    wire_put_unsigned(out, plain.length);
    /* zlib's default tables take 256 KiB, and setting them up takes longer than a short text. */
    bool is_short = plain.length <= 1 << SMALL_WINDOW_BITS || effort == WIRE_STORED;
    z_stream stream = {.next_in = (Bytef *)plain.start, .avail_in = (uInt)plain.length};
    if (deflateInit2(&stream, levels[effort], Z_DEFLATED, is_short ? SMALL_WINDOW_BITS : MAX_WBITS,
                     is_short ? SMALL_MEMORY_LEVEL : MAX_MEM_LEVEL - 1, Z_DEFAULT_STRATEGY) != Z_OK)
        return;
    stream.avail_out = (uInt)deflateBound(&stream, plain.length);
    stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
    if (deflate(&stream, Z_FINISH) == Z_STREAM_END)
        buffer_resize(out, out->length + stream.total_out);
    deflateEnd(&stream);
}

void wire_put_packed(struct buffer *out, struct text plain)
{
    wire_put_packed_with(out, plain, WIRE_SMALL);
}

void wire_put_header(struct buffer *out)
{
    buffer_append(out, WIRE_MAGIC, WIRE_MAGIC_BYTES);
    wire_put_fixed(out, JOBVITALS_FORMAT_VERSION, WIRE_HEADER_BYTES - WIRE_MAGIC_BYTES);
}

void wire_put_record(struct buffer *out, unsigned type, struct text payload)
{
    size_t start = out->length;
    buffer_append_byte(out, WIRE_SYNC);
    buffer_append_byte(out, type);
    wire_put_unsigned(out, payload.length);
    buffer_append_byte(out, checksum(out->bytes + start, out->length - start) & 0xFF);
    buffer_append(out, payload.start, payload.length);
    wire_put_fixed(out, checksum(out->bytes + start, out->length - start), CRC_BYTES);
}

const unsigned char *wire_get_bytes(struct wire_input *in, size_t count)
{
    if (in->failed || count > in->rest.length) {
        in->failed = true;
        return NULL;
    }
    const char *bytes = in->rest.start;
    in->rest = (struct text){bytes + count, in->rest.length - count};
    return (const unsigned char *)bytes;
}

uint64_t wire_get_unsigned(struct wire_input *in)
{
    const unsigned char *bytes = (const unsigned char *)in->rest.start;
    size_t most = in->failed ? 0 : (size_t)min64((int64_t)in->rest.length, LONGEST_INTEGER_BYTES);
    uint64_t value = 0;
    for (size_t i = 0; i < most; i++) {
        value |= (uint64_t)(bytes[i] & 0x7F) << (7 * i);
        if (bytes[i] < 0x80) {
            in->rest = (struct text){in->rest.start + i + 1, in->rest.length - i - 1};
            return value;
        }
    }
    in->failed = true;
    return 0;
}

int64_t wire_get_signed(struct wire_input *in)
{
    uint64_t coded = wire_get_unsigned(in);
    return (int64_t)(coded & 1 ? ~(coded >> 1) : coded >> 1);
}

uint64_t wire_get_fixed(struct wire_input *in, size_t size)
{
    const unsigned char *bytes = wire_get_bytes(in, size);
    uint64_t value = 0;
    for (size_t i = 0; bytes && i < size; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

double wire_get_real(struct wire_input *in)
{
    uint64_t bits = wire_get_fixed(in, sizeof bits);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

const char *wire_get_string(struct wire_input *in)
{
    const unsigned char *bytes = wire_get_bytes(in, strnlen(in->rest.start, in->rest.length) + 1);
    return bytes ? (const char *)bytes : "";
}

bool wire_unpack(struct wire_input *in, struct buffer *plain)
{
    uLongf length = wire_get_unsigned(in);
    buffer_resize(plain, 0);
    if (in->failed || length > WIRE_MAX_PAYLOAD_BYTES ||
        uncompress((Bytef *)buffer_reserve(plain, length), &length, (const Bytef *)in->rest.start,
                   in->rest.length) != Z_OK)
        return false;
    buffer_resize(plain, length);
    in->rest = buffer_text(plain);
    return true;
}

size_t wire_unpack_start(struct wire_input *in, size_t most, struct buffer *plain)
{
    uint64_t whole = wire_get_unsigned(in);
    uLongf length = whole < most ? whole : most;
    buffer_resize(plain, 0);
    int status = in->failed || whole > WIRE_MAX_PAYLOAD_BYTES
                     ? Z_DATA_ERROR
                     : uncompress((Bytef *)buffer_reserve(plain, length), &length,
                                  (const Bytef *)in->rest.start, in->rest.length);
    bool is_sound = status == Z_OK || (status == Z_BUF_ERROR && whole > most);
    buffer_resize(plain, is_sound ? length : 0);
    in->rest = buffer_text(plain);
    return is_sound ? whole : 0;
}

enum frame_status wire_parse_frame(struct text bytes, struct record *record)
{
    struct wire_input in = {.rest = bytes};
    record->size = 1;
    if (bytes.length && (unsigned char)bytes.start[0] != WIRE_SYNC)
        return FRAME_BAD;
    wire_get_bytes(&in, 1);
    record->type = (unsigned)wire_get_fixed(&in, 1);
    uint64_t length = wire_get_unsigned(&in);
    size_t head = bytes.length - in.rest.length;
    uint64_t head_check = wire_get_fixed(&in, 1);
    if (in.failed && bytes.length < WIRE_MAX_FRAME_HEAD_BYTES) {
        record->size = WIRE_MAX_FRAME_HEAD_BYTES;
        return FRAME_SHORT;
    }
    if (in.failed || length > WIRE_MAX_PAYLOAD_BYTES ||
        head_check != (checksum(bytes.start, head) & 0xFF))
        return FRAME_BAD;

    record->size = head + 1 + length + CRC_BYTES;
    if (bytes.length < record->size)
        return FRAME_SHORT;
    record->payload = (struct text){(const char *)wire_get_bytes(&in, length), length};
    return FRAME_WHOLE;
}

enum frame_status wire_parse_record(struct text bytes, struct record *record)
{
    enum frame_status status = wire_parse_frame(bytes, record);
    if (status != FRAME_WHOLE)
        return status;
    size_t length = record->size - CRC_BYTES;
    struct wire_input in = {.rest = {bytes.start + length, CRC_BYTES}};
    return wire_get_fixed(&in, CRC_BYTES) == checksum(bytes.start, length) ? FRAME_WHOLE
                                                                           : FRAME_BAD;
}
