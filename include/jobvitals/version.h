/* The release of jobvitals, and the newest recording format that it reads and writes. */
#pragma once

#define JOBVITALS_VERSION "0.1.0"
#define JOBVITALS_FORMAT_VERSION 1
