/* The records that a helper process sends, put together from what its socket gives. */
#pragma once

#include "recording/wire.h"

struct inbox {
    struct buffer bytes; /* the caller frees it */
    size_t taken;
    bool has_ended; /* the sender is gone, or has sent what is no record */
};

/* Reads once, without waiting. False if nothing came. */
bool inbox_receive(struct inbox *inbox, int fd);
/* The next whole record, and all of its frame. Both last until the next inbox_receive. */
bool inbox_next(struct inbox *inbox, struct record *record, struct text *frame);
