/* Reads a target's text into a result, piece by piece as it arrives. */
#pragma once

#include "cluster/scrape/result.h"

struct page;

struct page *page_open(struct scrape_result *result);
/* False once the result has failed. */
bool page_add(struct page *page, struct text piece);
/* Takes the last line, completes the result, and frees the page. */
void page_close(struct page *page);
