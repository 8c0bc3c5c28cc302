/* Keeps the agent from forking a helper while the shipper is inside libcurl. The child goes on
 * without exec, and would find the locks of the resolver or of TLS taken for good. */
#pragma once

void fork_guard_enter(void);
void fork_guard_leave(void);
