/* Gives codes to the reasons that the first release stored as sentences alone, in recordings and in
 * ClickHouse. No other code looks at the words of a reason. */
#pragma once

#include "base/reason.h"

enum reason_code uncoded_reason_code(const char *sentence, bool is_lower_bound);
