#include "support/fixture.h"

#include "insight/job_row.h"

/* A job of 4 cores and 1 GPU that uses a quarter of each. `more` is taken over. */
static json_t *row(const char *host, const char *run, double start, double first, double last,
                   json_t *more)
{
    double wall = last - start, own = last - first;
    json_t *out =
        json_pack("{s:s, s:s, s:s, s:f, s:f, s:f, s:f, s:i, s:i, s:f, s:f, s:f, s:f, s:f, s:n}",
                  "job", "7", "host", host, "run", run, "start", start, "first", first, "last",
                  last, "wall_seconds", wall, "cpu_limit", 4, "gpus", 1, "cpu_seconds", wall,
                  "idle_core_seconds", 3 * wall, "gpu_seconds", own, "gpu_busy_seconds", own / 4,
                  "idle_gpu_seconds", own * 3 / 4, "io_read_bytes");
    if (more)
        json_object_update_new(out, more);
    return out;
}

static json_t *merge(json_t *rows, double now_s)
{
    json_t *job = job_row_merge(rows, now_s);
    json_decref(rows);
    return job;
}

static void the_latest_file_has_the_totals_and_hosts_add_up(void **state)
{
    (void)state;
    json_t *early = json_pack("{s:i, s:[{s:s}]}", "memory_peak_bytes", 50, "findings", "id", "old");
    json_t *late = json_pack("{s:i, s:b, s:[{s:s}]}", "memory_peak_bytes", 20, "ended", true,
                             "findings", "id", "new");
    json_t *job = merge(json_pack("[o, o, o]", row("n10", "", 0, 100, 300, late),
                                  row("n9", "", 0, 0, 200, NULL), row("n10", "", 0, 0, 100, early)),
                        9999);
    assert_close(json_number_at(job, "cpu_seconds"), 500);
    assert_close(json_number_at(job, "gpu_seconds"), 500);
    assert_close(json_number_at(job, "cpu_limit"), 8);
    assert_close(json_number_at(job, "memory_peak_bytes"), 50);
    assert_close(json_number_at(job, "wall_seconds"), 300);
    assert_close(json_number_at(job, "cpu_efficiency"), 0.25);
    assert_close(json_number_at(job, "gpu_utilization"), 0.25);
    assert_close(json_number_at(job, "waste"), (1500 + 32 * 375) / 3600.0);
    assert_true(json_is_null(json_object_get(job, "io_read_bytes")));
    assert_true(json_is_null(json_object_get(job, "gpu_sm_activity")));
    assert_string_equal(json_string_at(job, "state"), "ended");
    json_t *expected = json_pack("[[s, s], [{s:s, s:s}]]", "n9", "n10", "id", "new", "host", "n10");
    assert_true(json_equal(json_object_get(job, "hosts"), json_array_get(expected, 0)));
    assert_true(json_equal(json_object_get(job, "findings"), json_array_get(expected, 1)));
    json_decref(expected);
    json_decref(job);
}

static void two_monitors_count_once_but_a_requeued_run_adds_up(void **state)
{
    (void)state;
    json_t *job = merge(json_pack("[o, o, o]", row("n1", "a", 0, 0, 100, NULL),
                                  row("n1", "", 0, 0, 90, json_pack("{s:s}", "user", "ada")),
                                  row("n1", "b", 500, 500, 550, NULL)),
                        560);
    assert_close(json_number_at(job, "cpu_seconds"), 150);
    assert_close(json_number_at(job, "gpus"), 1);
    assert_string_equal(json_string_at(job, "user"), "ada");
    assert_string_equal(json_string_at(job, "state"), "running");
    json_decref(job);
}

static void the_most_wasteful_come_first_and_silence_is_not_running(void **state)
{
    (void)state;
    json_t *rows = json_pack("[o, o, o, o]", row("n1", "", 0, 0, 20, NULL),
                             row("n1", "", 0, 0, 30, json_pack("{s:s}", "job", "8")),
                             row("n1", "", 0, 0, 10, json_pack("{s:s}", "job", "9")),
                             row("n2", "", 0, 0, 20, NULL));
    json_t *jobs = job_row_merge_all(rows, 30 + JOB_ROW_SILENCE_S, 2);
    assert_int_equal(json_array_size(jobs), 2);
    assert_string_equal(json_string_at(json_array_get(jobs, 0), "job"), "7");
    assert_string_equal(json_string_at(json_array_get(jobs, 1), "job"), "8");
    assert_string_equal(json_string_at(json_array_get(jobs, 1), "state"), "unknown");
    json_decref(jobs);
    json_decref(rows);
}

static json_t *found(const char *id, const char *severity)
{
    return json_pack("{s:[{s:s, s:s}]}", "findings", "id", id, "severity", severity);
}

static void a_problem_on_any_host_comes_before_the_notes(void **state)
{
    (void)state;
    json_t *job = merge(json_pack("[o, o]", row("n1", "", 0, 0, 9, found("small", "note")),
                                  row("n2", "", 0, 0, 9, found("large", "problem"))),
                        9);
    const json_t *findings = json_object_get(job, "findings");
    assert_string_equal(json_string_at(json_array_get(findings, 0), "id"), "large");
    assert_string_equal(json_string_at(json_array_get(findings, 1), "id"), "small");
    json_decref(job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_latest_file_has_the_totals_and_hosts_add_up),
        cmocka_unit_test(two_monitors_count_once_but_a_requeued_run_adds_up),
        cmocka_unit_test(the_most_wasteful_come_first_and_silence_is_not_running),
        cmocka_unit_test(a_problem_on_any_host_comes_before_the_notes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
