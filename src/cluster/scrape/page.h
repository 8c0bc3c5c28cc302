/* Reads a target's text into a harvest, piece by piece as it arrives. */
#pragma once

#include "cluster/scrape/harvest.h"

struct page;

struct page *page_open(struct harvest *harvest);
/* False once the harvest has failed. */
bool page_add(struct page *page, struct text piece);
/* Takes the last line, completes the harvest, and frees the page. */
void page_close(struct page *page);
