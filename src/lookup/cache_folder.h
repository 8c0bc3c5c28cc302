/* The folder in which a user's indexes are kept, and which nobody else can read or write. */
#pragma once

/* Makes it if need be, and deletes the files in it that have long been unused. Returns a
 * descriptor, or -1 if the user has no such folder. */
int cache_folder_open(void);
/* Opens a file in it for reading and appending, and marks that as used. -1 on failure. */
int cache_folder_open_file(int folder, const char *name);
/* A file of the same kind that has no name, among the temporary files. -1 on failure. */
int cache_folder_open_unnamed(void);
