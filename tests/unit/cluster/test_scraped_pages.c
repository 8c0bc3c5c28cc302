#include "support/fixture.h"

#include <math.h>
#include <string.h>

#include "cluster/scrape/cores.h"
#include "cluster/scrape/fetch.h"
#include "cluster/scrape/page.h"
#include "cluster/scrape/target_series.h"
#include "render/prometheus.h"

static const char sample_page[] =
    "# TYPE \"a.b\" histogram\n{\"a.b_bucket\",le=\"1\",instance=\"\\\\\\\"\"} 3 17 # {x=\"1\"} 2\n"
    "node_disk_reads_completed_total{device=\"dm-0\"} 4\n"
    "node_disk_reads_completed_total{device=\"sda\"} 5\n"
    "DCGM_FI_DEV_FB_USED{gpu=\"0\",UUID=\"GPU-a\",GPU_I_ID=\"1\"} 2\n"
    "DCGM_FI_DEV_FB_USED{gpu=\"0\",UUID=\"GPU-a\"} 2\n"
    "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS{gpu=\"0\",UUID=\"GPU-a\"} 4e1\n"
    "Package_Joules_Consumed{socket=\"0\",source=\"uncore\"} 1.5";

static struct scrape_result *read_in_pieces(struct text text, size_t piece_bytes)
{
    struct scrape_result *result = scrape_result_new(SCRAPE_MAX_SERIES);
    struct page *page = page_open(result);
    for (size_t at = 0; at < text.length; at += piece_bytes)
        page_add(page, (struct text){text.start + at, (size_t)min64((int64_t)piece_bytes,
                                                                    (int64_t)(text.length - at))});
    page_close(page);
    return result;
}

static void record(struct text text, size_t piece_bytes, struct snapshot *out)
{
    struct claims claims = {0};
    struct scrape_result *result = read_in_pieces(text, piece_bytes);
    struct target_series *target = target_series_new((struct target_series_setting){
        .instance = "a:1", .max_series = SCRAPE_MAX_SERIES, .claims = &claims});
    snapshot_init(out);
    assert_true(target_series_bind(target, result, out));
    target_series_record(target, result, out);
    target_series_free(target);
    scrape_result_free(result);
    claims_free(&claims);
}

static struct buffer serve(struct text text, size_t piece_bytes)
{
    struct snapshot snapshot;
    struct buffer served = {0};
    record(text, piece_bytes, &snapshot);
    prometheus_write_sources(&served, &(struct prometheus_source){&snapshot, NULL}, 1);
    snapshot_free(&snapshot);
    return served;
}

static void a_damaged_page_is_read_alike_in_any_pieces_and_served_soundly(void **state)
{
    (void)state;
    static const char damage[] = "\"\\{}=,# \n\r9-\xC5\x80";
    for (size_t at = 0; at < sizeof sample_page - 1; at++) {
        for (size_t kind = at % 5; kind < sizeof damage; kind += 5) {
            char page[sizeof sample_page];
            memcpy(page, sample_page, sizeof page);
            page[at] = damage[kind];
            struct text text = {page, sizeof page - 1};
            struct buffer whole = serve(text, text.length), split = serve(text, 1 + at % 7);
            assert_string_equal(whole.bytes, split.bytes);
            struct scrape_result *again = read_in_pieces(buffer_text(&whole), whole.length);
            assert_string_equal(again->omission.text, "");
            scrape_result_free(again);
            buffer_free(&whole);
            buffer_free(&split);
        }
    }
}

static bool is_stacked(const struct snapshot *snapshot, const char *name, const char *const *labels)
{
    size_t id = snapshot_find(snapshot, 0, metric_find(name), labels);
    assert_true(id != SIZE_MAX);
    return snapshot->series.items[id].stacked;
}

static void what_other_series_hold_too_is_left_out_of_sums(void **state)
{
    (void)state;
    struct snapshot out;
    record(text_of(sample_page), sizeof sample_page, &out);
    assert_true(is_stacked(&out, "node_disk_reads_completed_total", LABELS("device", "dm-0")));
    assert_false(is_stacked(&out, "node_disk_reads_completed_total", LABELS("device", "sda")));
    assert_true(is_stacked(&out, "gpu_memory_used_bytes", LABELS("uuid", "MIG-GPU-a/1")));
    assert_false(is_stacked(&out, "gpu_memory_used_bytes", LABELS("uuid", "GPU-a")));
    snapshot_free(&out);
}

/* NaN if the result gains no sums. */
static double summed_user_seconds(struct core_sums *sums, const char *page)
{
    struct scrape_result *result = read_in_pieces(text_of(page), 100);
    size_t user = result->values.count;
    cores_add_sums(result, sums);
    const struct scraped_value *values = result->values.items;
    double seconds = result->values.count > user ? values[user].number * values[user].unit : NAN;
    scrape_result_free(result);
    return seconds;
}

#define USER(core, seconds) "node_cpu_seconds_total{mode=\"user\",cpu=\"" #core "\"} " #seconds "\n"

static void an_exporters_cores_are_summed_across_a_failed_scrape(void **state)
{
    (void)state;
    struct core_sums sums = {0};
    assert_close(summed_user_seconds(&sums, USER(0, 1.25) USER(1, 2.5)), 3.75);
    assert_true(isnan(summed_user_seconds(&sums, "")));
    assert_close(summed_user_seconds(&sums, USER(0, 2.25) USER(1, 4.5) USER(2, 900)), 6.75);
    assert_true(isnan(summed_user_seconds(&sums, USER(-1, 5) USER(x, 5) USER(0, 1e300))));
    static const char relayed[] =
        "node_cpu_seconds_total{cpu=\"0\",host=\"a\",mode=\"user\"} 3.25\n";
    char *twice = alloc_format("%s%s", relayed, USER(0, 70));
    assert_close(summed_user_seconds(&sums, twice), 7.75);
    assert_close(summed_user_seconds(&sums, USER(0, 4.25)), 8.75);
    free(twice);
    core_sums_free(&sums);
}

static void only_loopback_and_our_own_address_are_this_machine(void **state)
{
    (void)state;
    assert_true(fetch_is_local("127.0.0.1", "127.0.1.1"));
    assert_true(fetch_is_local("192.0.2.1", "192.0.2.1"));
    assert_false(fetch_is_local("192.0.2.1", "192.0.2.10"));
    assert_false(fetch_is_local("2001:db8::2", "2001:db8::1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_page_is_read_alike_in_any_pieces_and_served_soundly),
        cmocka_unit_test(what_other_series_hold_too_is_left_out_of_sums),
        cmocka_unit_test(an_exporters_cores_are_summed_across_a_failed_scrape),
        cmocka_unit_test(only_loopback_and_our_own_address_are_this_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
