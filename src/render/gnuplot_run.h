/* Runs gnuplot. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "render/figure.h"

#define GNUPLOT_TIME_LIMIT_SECONDS 120

/* Saves what the script draws to standard output. A failure leaves any earlier picture. */
bool gnuplot_draw(struct text script, enum figure_format format, const char *path,
                  struct error *why);
