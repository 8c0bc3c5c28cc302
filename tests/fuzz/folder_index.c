/* The file of a folder's index. Each part of the input is stored as a value, and then the input
 * itself is written over a piece of the file. A value may be lost, but must never be another. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz.h"
#include "lookup/folder_index.h"
#include "lookup/job_row.h"

static void check_values(struct text input, bool may_be_lost)
{
    struct folder_index *index = folder_index_open(".", "fuzz");
    struct buffer scratch = {0};
    ARRAY(uint64_t) keys = {0};
    for (struct text part, value; fuzz_next_part(&input, &part);) {
        uint64_t key = keys.count;
        *ARRAY_ADD(keys) = key;
        bool is_found = folder_index_get(index, key, &scratch, &value);
        REQUIRE(is_found ? value.length == part.length &&
                               memcmp(value.start, part.start, part.length) == 0
                         : may_be_lost);
        if (!is_found)
            folder_index_put(index, key, part);
        struct job_row row;
        job_row_get(&(struct wire_input){.rest = part}, &row);
        job_row_free(&row);
    }
    folder_index_save(index, keys.items, keys.count);
    folder_index_close(index);
    buffer_free(&scratch);
    free(keys.items);
}

void fuzz_folder_index(struct text input)
{
    char *here = getcwd(NULL, 0);
    setenv("XDG_CACHE_HOME", here, true);
    free(here);
    check_values(input, true);
    check_values(input, false);
    string_list paths = file_list_paths("*.index", "jobvitals/indexes");
    EACH (path, paths) {
        int fd = open(*path, O_WRONLY | O_CLOEXEC);
        REQUIRE(pwrite(fd, input.start, input.length / 2, (off_t)(input.length % 97)) >= 0);
        file_close(&fd);
    }
    check_values(input, true);
    check_values(input, false);
    EACH (path, paths)
        unlink(*path);
    string_list_free(&paths);
}
