/* FNV-1a of 64 bits. Databases keep what it gives, so it must never change. */
#pragma once

#include <stdint.h>

#define HASH_START UINT64_C(0xCBF29CE484222325)

static inline uint64_t hash_byte(uint64_t hash, unsigned char byte)
{
    return (hash ^ byte) * UINT64_C(0x100000001B3);
}

/* With its NUL, so that neighbours cannot run together. NULL counts as "". */
static inline uint64_t hash_string(uint64_t hash, const char *string)
{
    for (; string && *string; string++)
        hash = hash_byte(hash, (unsigned char)*string);
    return hash_byte(hash, 0);
}

static inline uint64_t hash_integer(uint64_t hash, uint64_t value)
{
    for (int shift = 0; shift < 64; shift += 8)
        hash = hash_byte(hash, (unsigned char)(value >> shift));
    return hash;
}
