/* The floor under any monitor that reads all of a job: bare_reads PID...
 * Once a second it reads four files of the node and two of each process, and parses nothing. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_FILES = 16384
};

static int fds[MOST_FILES], count;

static void add(const char *folder, const char *name)
{
    char path[128];
    snprintf(path, sizeof path, "/proc/%s/%s", folder, name);
    if (count == MOST_FILES || (fds[count++] = open(path, O_RDONLY)) < 0) {
        perror(path);
        _exit(1);
    }
}

int main(int argc, char **argv)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    add(".", "stat");
    add(".", "meminfo");
    add(".", "diskstats");
    add("net", "dev");
    for (int i = 1; i < argc; i++) {
        add(argv[i], "stat");
        add(argv[i], "io");
    }
    static char bytes[65536];
    for (;; sleep(1))
        for (int i = 0; i < count; i++)
            if (pread(fds[i], bytes, sizeof bytes, 0) < 0)
                return 1;
}
