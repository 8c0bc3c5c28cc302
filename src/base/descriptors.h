/* What a new process does with the descriptors that it has inherited. */
#pragma once

/* Closes every descriptor above standard error that is not close-on-exec. */
void descriptors_close_inherited(void);
/* Closes every descriptor above standard error but this one. */
void descriptors_close_all_but(int kept);
void descriptors_redirect_to_null(int fd);
