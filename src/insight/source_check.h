/* Tries each source of metrics and of stacks on this machine, and finds out why any fails. */
#pragma once

#include "config/collectors.h"

enum source_result {
    WORKS_NO,
    WORKS_PARTLY,
    WORKS_YES,
};

/* One reason, with all the metrics that it holds for. */
struct source_problem {
    string_list metrics;
    char *reason;
    char *remedy; /* may be NULL */
};

/* It owns its strings. */
struct source_check {
    char *name, *about;
    enum source_result works;
    bool is_collector, is_on_in_jobs;
    string_list found; /* phrases on devices, and on the way that it measures */
    ARRAY(struct source_problem) problems;
};

typedef ARRAY(struct source_check) source_check_list;

/* `root` holds proc/ and sys/, and is "" for this machine. It forks. */
source_check_list source_check_all(const char *root, const struct collector_settings *for_jobs);
void source_checks_free(source_check_list *checks);
