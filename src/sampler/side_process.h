/* For the children that work beside the monitor, and are no part of the job. */
#pragma once

/* Under the monitor's name, `pkill jobvitals` would hit both. */
void side_process_rename(const char *name);
