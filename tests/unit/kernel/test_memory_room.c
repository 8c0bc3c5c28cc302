/* What is left of the node's memory and of nested cgroups' limits. */
#include <stdio.h>

#include "kernel/memory_room.h"
#include "support/fixture.h"

static double room_in(const struct fixture *fixture, enum cgroup_hierarchy hierarchy)
{
    char path[128];
    struct cgroup group = {0};
    group.in[hierarchy].mount_length = (size_t)snprintf(path, sizeof path, "%s/cg", fixture->root);
    snprintf(path, sizeof path, "%s/cg/user/kernel", fixture->root);
    group.in[hierarchy].path = path;
    return memory_room_bytes(fixture->root, &group);
}

static void the_tightest_of_the_node_and_the_ancestors_counts_without_its_cache(void **state)
{
    fixture_write(*state, "proc/meminfo", "MemFree: 1 kB\nMemAvailable: 10 kB\n");
    fixture_write(*state, "cg/user/kernel/memory.max", "max\n");
    fixture_write(*state, "cg/user/kernel/memory.current", "100\n");
    assert_close(room_in(*state, CGROUP_UNIFIED), 10240);

    fixture_write(*state, "cg/user/memory.max", "9000\n");
    fixture_write(*state, "cg/user/memory.current", "8000\n");
    fixture_write(*state, "cg/user/memory.stat",
                  "file 999\ninactive_file 300\nactive_file 20\nslab_reclaimable 1\n");
    assert_close(room_in(*state, CGROUP_UNIFIED), 1321);

    fixture_write(*state, "cg/user/memory.limit_in_bytes", "5000\n");
    fixture_write(*state, "cg/user/memory.usage_in_bytes", "4000\n");
    fixture_write(*state, "cg/user/memory.stat", "inactive_file 1\ntotal_inactive_file 500\n");
    assert_close(room_in(*state, CGROUP_MEMORY), 1500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_tightest_of_the_node_and_the_ancestors_counts_without_its_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
