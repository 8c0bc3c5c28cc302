/* Gives codes to the reasons that the first release stored as sentences alone, in recordings and in
 * ClickHouse. No other code looks at the words of a reason. */
#pragma once

#include "base/reason.h"

enum reason_code uncoded_unavailable_code(const char *sentence);
enum reason_code uncoded_lower_bound_code(const char *sentence);
