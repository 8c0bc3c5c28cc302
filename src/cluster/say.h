/* How code that runs for long tells the user of trouble, since only the command line prints. */
#pragma once

/* Any thread may call it. */
typedef void say_function(const char *format, ...) __attribute__((format(printf, 1, 2)));
