/* The options of --profile, for the commands that record. */
#pragma once

#include "profile/stack_channel.h"

enum profiling_option {
    OPTION_PROFILE = 0x100,
    OPTION_PROFILE_RATE,
    OPTION_PROFILE_STACK,
    OPTION_PROFILE_NODE,
};

#define PROFILING_LONG_OPTIONS                                                                     \
    {"profile", no_argument, NULL, OPTION_PROFILE},                                                \
        {"profile-rate", required_argument, NULL, OPTION_PROFILE_RATE},                            \
        {"profile-stack", required_argument, NULL, OPTION_PROFILE_STACK},                          \
    {                                                                                              \
        "profile-node", optional_argument, NULL, OPTION_PROFILE_NODE                               \
    }
#define PROFILING_HELP                                                                             \
    "      --profile           also sample native and Python stacks, for `jobvitals flame`\n"      \
    "      --profile-rate HZ   so many times a second (default 99)\n"                              \
    "      --profile-stack BYTES  copy this much of each native stack (default 16384)\n"           \
    "      --profile-node[=CGROUP]  sample the whole node's native stacks instead, or those of\n"  \
    "                          a cgroup's folder, with the kernel's frames; needs privilege\n"

/* True if it is one of PROFILING_LONG_OPTIONS, each of which turns profiling on. */
bool profiling_take_option(struct profile_options *options, int option);
int profiling_parse_stack_bytes(const char *text);
