/* libmicrohttpd, with one name for what its callbacks return in old and new releases. */
#pragma once

#include <microhttpd.h>

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result mhd_result;
#else
typedef int mhd_result;
#endif
