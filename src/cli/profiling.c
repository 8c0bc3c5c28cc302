#include "cli/profiling.h"

#include "cli/cli.h"

static int parse_count(const char *text, const char *flag, int least, int most)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < least || count > most)
        cli_usage_error("%s takes a whole number from %d to %d, not \"%s\"", flag, least, most,
                        text);
    return (int)count;
}

int profiling_parse_stack_bytes(const char *text)
{
    return parse_count(text, "--profile-stack", PROFILE_MIN_STACK_BYTES, PROFILE_MAX_STACK_BYTES);
}

bool profiling_take_option(struct profile_options *options, int option)
{
    if (option == OPTION_PROFILE_RATE)
        options->frequency_hz = parse_count(optarg, "--profile-rate", 1, PROFILE_MAX_FREQUENCY_HZ);
    options->keeps_rate |= option == OPTION_PROFILE_RATE;
    if (option == OPTION_PROFILE_STACK)
        options->stack_bytes = profiling_parse_stack_bytes(optarg);
    if (option == OPTION_PROFILE_NODE) {
        if (optarg && !*optarg)
            cli_usage_error("--profile-node= needs the folder of a cgroup");
        options->is_node_wide = true;
        options->cgroup = optarg;
    }
    return option >= OPTION_PROFILE && option <= OPTION_PROFILE_NODE;
}
