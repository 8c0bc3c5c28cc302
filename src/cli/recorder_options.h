/* The options that run and record share, and the rows that the agent and notebooks have too. */
#pragma once

#include "cli/recorder.h"
#include "profile/stack.h"

// clang-format off
#define OPTION_SAMPLE_INTERVAL(PLACE) \
    OPTION_INTERVAL("interval", PLACE, "time between samples, from 0.01"), .letter = 'i', \
    .by_default = "1"
#define OPTION_PROFILE_RATE(PLACE, HELP) \
    OPTION_COUNT("profile-rate", "HZ", PLACE, 1, PROFILE_MAX_FREQUENCY_HZ, HELP)
#define OPTION_PROFILE_STACK(PLACE) \
    OPTION_COUNT("profile-stack", "BYTES", PLACE, PROFILE_MIN_STACK_BYTES, \
                 PROFILE_MAX_STACK_BYTES, "copy this much of each native stack"), \
    .by_default = NUMBER_TEXT(PROFILE_DEFAULT_STACK_BYTES)
#define OPTION_PROFILE_NODE(PLACE, HELP) \
    OPTION_TEXT("profile-node", "CGROUP", PLACE, HELP), .kind = WORD_FOLDER, \
    .value_is_optional = true
// clang-format on

extern const struct cli_option recorder_options[];

/* As recorder_init, with what those options say. */
void recorder_init_from_options(struct recorder *recorder);
