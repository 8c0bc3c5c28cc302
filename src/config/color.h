/* Colours as plots.yaml writes them: #rgb, #rrggbb or a CSS name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool color_parse(const char *text, uint32_t *rgb);
/* The name that was meant, or else any. */
const char *color_nearest(const char *typed);
