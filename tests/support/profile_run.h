/* Runs a program under the native sampler, and keeps its stacks as text to match patterns with. */
#pragma once

#include "profile/native/native.h"
#include "support/fixture.h"

#define PROFILED(name) (PROFILED_DIRECTORY "/" name)
#define COMMAND(...) ((const char *const[]){__VA_ARGS__, NULL})
#define PROFILE_TEST(name) cmocka_unit_test_setup_teardown(name, profile_set_up, profile_tear_down)

struct seen_stack {
    /* "command;outer;inner", or "command;...;inner" if truncated. A nameless frame is
     * "module+0xoffset". */
    char *names;
    char *places; /* the same, with "module:file:line" for each frame */
    pid_t pid;
    int64_t time_ns;
};

/* The state of each PROFILE_TEST. */
struct profile {
    struct fixture *fixture;
    struct native_options options;
    struct native *native;
    pid_t child;
    ARRAY(struct seen_stack) stacks;
    string_list paths;
    char *cgroup; /* removed at the end */
};

int profile_set_up(void **state);
int profile_tear_down(void **state);

/* Root becomes nobody until the end of the test. */
void profile_drop_privilege(void);
/* Copies a file to this name in the test's own folder, in place. Returns the path. */
const char *profile_copy(struct profile *profile, const char *source, const char *name);

/* Forks the child, which stops before its exec. */
void profile_spawn(struct profile *profile, const char *const *command);
/* Opens the sampler on the child; NULL on failure. */
struct native *profile_try_open(struct profile *profile, struct error *why);
/* The same, but skips the test where perf is denied, and fails it otherwise. */
void profile_open(struct profile *profile);
/* Lets the child go on until it stops, or ends well. */
void profile_continue(struct profile *profile, bool drains_meanwhile);
void profile_drain(struct profile *profile);
/* All of these in turn, after forgetting the run before. */
void profile_run(struct profile *profile, const char *const *command);

/* The stacks whose names or places match a shell pattern. */
size_t profile_count(const struct profile *profile, const char *pattern);
/* Of at least 30 stacks, a share in this range matches. */
#define assert_percent(profile, pattern, low, high)                                                \
    profile_assert_percent(profile, pattern, low, high, __FILE__, __LINE__)
void profile_assert_percent(const struct profile *profile, const char *pattern, double low,
                            double high, const char *file, int line);
