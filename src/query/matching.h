/* Which series a measure takes, and what tells them apart. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "query/points.h"
#include "query/store.h"

/* Where a series stands in a mean that counts boards. Zero for a series of any other measure. */
struct board_place {
    size_t board; /* the same for a board and its instances, within one selection and line */
    bool is_instance;
};

/* A quick first test, which needs no point_series. */
bool matching_may_take(const struct measure *measure, const struct series *series);
bool matching_takes(const struct measure *measure, size_t position, const struct scope *scope,
                    const struct origin *origin, const struct point_series *series);
/* Replaces `out` with bytes that are the same for a host's recordings of one series. */
void matching_identity(struct buffer *out, const struct measure *measure, size_t position,
                       const struct origin *origin, const struct point_series *series);
/* The values of the measure's `by`. The caller frees them. */
string_list matching_keys(const struct measure *measure, const struct origin *origin,
                          const struct point_series *series);
/* The position of the line with these keys, among those that `lines` has seen. */
size_t matching_line(struct intern *lines, const string_list *keys);
/* `boards` numbers those of one host. */
struct board_place matching_board(struct intern *boards, const struct measure *measure,
                                  size_t position, const struct origin *origin,
                                  const struct point_series *series);
