/* What is written comes back exactly, and so does all that survives a cut or damage. */
#include "support/fixture.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "recording/partial_reader.h"
#include "recording/wire.h"
#include "recording/writer.h"

#define SAMPLES 150
#define SERIES 5
#define LATE_SERIES_FROM 70

static int64_t value_at(uint64_t index, size_t id)
{
    const int64_t extremes[] = {INT64_MIN, INT64_MAX, 0, -1};
    return id == 0   ? extremes[index % 4]
           : id == 1 ? 7
                     : (int64_t)(index * index * 977 % 100003 * id);
}

static bool is_present(uint64_t index, size_t id)
{
    return id == 3 ? index % 7 < 4 : id != SERIES - 1 || index >= LATE_SERIES_FROM;
}

static struct buffer write_recording(const struct fixture *fixture, uint64_t samples)
{
    struct snapshot snapshot;
    struct error why;
    char *path = alloc_format("%s/whole.jvr", fixture->root);
    struct writer *writer = writer_open(path, WRITER_NEW, &why);
    snapshot_init(&snapshot);
    for (uint64_t index = 0; index < samples; index++) {
        if (index % LATE_SERIES_FROM == 0)
            json_object_set_new(snapshot_edit_meta(&snapshot), "changed_at", json_integer(index));
        snapshot.index = index;
        snapshot.time_us = (int64_t)index * 10007;
        snapshot_clear_values(&snapshot);
        for (size_t id = 0; id < SERIES; id++) {
            if (id == snapshot.series.count && is_present(index, id))
                snapshot_define(&snapshot, METRIC_JOB_CORE, LABELS("cpu", &"01234"[id]));
            if (is_present(index, id))
                snapshot_set(&snapshot, id, value_at(index, id));
        }
        writer_add(writer, &snapshot);
    }
    json_t *end = json_object();
    assert_true(writer_close(writer, &snapshot, end, clock_now_ns() + 60 * NS_PER_SECOND, &why));
    struct buffer bytes = {0};
    assert_true(file_read(&bytes, "%s", path));
    json_decref(end);
    snapshot_free(&snapshot);
    free(path);
    return bytes;
}

static void save(const char *path, const char *mode, const char *bytes, size_t length)
{
    FILE *file = fopen(path, mode);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    fclose(file);
}

/* Returns how many samples there were; each must be exactly as written. */
static size_t read_and_check(struct reader *reader)
{
    const struct snapshot *snapshot = reader_snapshot(reader);
    size_t count = 0;
    for (; reader_next(reader); count++) {
        assert_int_equal(snapshot->time_us, snapshot->index * 10007);
        for (size_t id = 0; id < snapshot->series.count; id++) {
            const struct series *series = &snapshot->series.items[id];
            assert_int_equal(series->present, is_present(snapshot->index, id));
            assert_string_equal(series_label(series, "cpu"), &"01234"[id]);
            if (series->present)
                assert_int_equal(series->value, value_at(snapshot->index, id));
        }
    }
    return count;
}

struct outcome {
    size_t samples, losses;
    json_int_t meta_changed_at;
};

static struct outcome read_bytes(const struct fixture *fixture, const char *bytes, size_t length)
{
    struct error why;
    char *path = alloc_format("%s/changed.jvr", fixture->root);
    remove(path);
    save(path, "w", bytes, length);
    struct reader *reader = reader_open(path, &why);
    assert_non_null(reader);
    struct outcome outcome = {.samples = read_and_check(reader)};
    outcome.meta_changed_at =
        json_integer_value(json_object_get(reader_snapshot(reader)->meta, "changed_at"));
    string_list losses = reader_losses(reader);
    outcome.losses = losses.count;
    string_list_free(&losses);
    reader_close(reader);
    free(path);
    return outcome;
}

/* The samples whose records lie wholly before `from` or from `to` on. */
static size_t samples_outside(const struct buffer *bytes, size_t from, size_t to)
{
    size_t count = 0;
    bool first_key = true;
    struct record record;
    for (size_t at = WIRE_HEADER_BYTES; at < bytes->length; at += record.size) {
        struct text rest = {bytes->bytes + at, bytes->length - at};
        assert_int_equal(wire_parse_record(rest, &record), FRAME_WHOLE);
        bool is_key = record.type == RECORD_KEY_FRAME;
        if (record.type == RECORD_SAMPLE || (is_key && first_key))
            count += at + record.size <= from || at >= to;
        first_key &= !is_key;
    }
    return count;
}

static void a_file_cut_at_any_byte_gives_every_whole_sample(void **state)
{
    struct buffer bytes = write_recording(*state, SAMPLES);
    for (size_t length = 1; length <= bytes.length; length++) {
        struct outcome outcome = read_bytes(*state, bytes.bytes, length);
        assert_int_equal(outcome.samples, samples_outside(&bytes, length, SIZE_MAX));
        assert_int_equal(outcome.losses == 0, length == bytes.length);
    }
    buffer_free(&bytes);
}

static void one_wrong_byte_anywhere_costs_at_most_its_own_sample(void **state)
{
    struct buffer bytes = write_recording(*state, SAMPLES);
    for (size_t at = WIRE_HEADER_BYTES; at < bytes.length; at++) {
        bytes.bytes[at] ^= 0x55;
        struct outcome outcome = read_bytes(*state, bytes.bytes, bytes.length);
        bytes.bytes[at] ^= 0x55;
        assert_in_range(outcome.samples, samples_outside(&bytes, at, at + 1), SAMPLES);
        assert_int_equal(outcome.meta_changed_at, SAMPLES - SAMPLES % LATE_SERIES_FROM);
        assert_true(outcome.losses > 0);
    }
    buffer_free(&bytes);
}

static void a_hole_of_any_size_costs_only_the_samples_in_it(void **state)
{
    struct buffer bytes = write_recording(*state, 2000), holed = {0};
    for (size_t size = 64; size < 16000; size += 13) {
        size_t from = WIRE_HEADER_BYTES + size * 7919 % 9000;
        buffer_resize(&holed, 0);
        buffer_append(&holed, bytes.bytes, bytes.length);
        memset(holed.bytes + from, size % 2 ? 0 : WIRE_SYNC, size);
        size_t intact = samples_outside(&bytes, from, from + size);
        assert_in_range(read_bytes(*state, holed.bytes, holed.length).samples, intact, intact + 2);
    }
    buffer_free(&bytes);
    buffer_free(&holed);
}

static void a_growing_file_can_be_followed(void **state)
{
    const struct fixture *fixture = *state;
    struct buffer bytes = write_recording(fixture, SAMPLES);
    struct error why;
    char *path = alloc_format("%s/growing.jvr", fixture->root);
    save(path, "w", bytes.bytes, WIRE_HEADER_BYTES);
    struct reader *reader = reader_open(path, &why);
    size_t samples = 0;
    for (size_t at = WIRE_HEADER_BYTES; at < bytes.length; at += 5) {
        save(path, "a", bytes.bytes + at, (size_t)min64(5, (int64_t)(bytes.length - at)));
        samples += read_and_check(reader);
    }
    assert_int_equal(samples, SAMPLES);
    assert_non_null(reader_end(reader));
    reader_close(reader);
    buffer_free(&bytes);
    free(path);
}

/* The next sample of a random run: series come late and blink, and values jump by any amount. */
static void advance_at_random(struct snapshot *snapshot, uint64_t index, unsigned *seed)
{
    snapshot->index = index;
    snapshot->time_us += rand_r(seed) >> rand_r(seed) % 32;
    for (int more = rand_r(seed) % 20 ? 0 : rand_r(seed) % 30; more > 0; more--) {
        char label[16];
        snprintf(label, sizeof label, "%d", rand_r(seed));
        snapshot_define(snapshot, METRIC_JOB_CORE, LABELS("cpu", label));
    }
    EACH (series, snapshot->series) {
        uint64_t jump = (uint64_t)rand_r(seed) << rand_r(seed) % 64;
        series->present ^= rand_r(seed) % 16 == 0;
        if (rand_r(seed) % 2)
            series->value = (int64_t)((uint64_t)series->value + (rand_r(seed) % 2 ? jump : -jump));
    }
}

static void write_at_random(const char *path, uint64_t samples, unsigned seed)
{
    struct snapshot snapshot;
    struct error why;
    struct writer *writer = writer_open(path, WRITER_REPLACE, &why);
    snapshot_init(&snapshot);
    for (uint64_t index = 0; index < samples; index++) {
        advance_at_random(&snapshot, index, &seed);
        writer_add(writer, &snapshot);
    }
    json_t *end = json_object();
    assert_true(writer_close(writer, &snapshot, end, clock_now_ns() + 60 * NS_PER_SECOND, &why));
    json_decref(end);
    snapshot_free(&snapshot);
}

/* Returns how many samples there were. They must be the run's first, exactly. */
static uint64_t compare_with_run(const char *path, unsigned seed)
{
    struct snapshot written;
    struct error why;
    struct reader *reader = reader_open(path, &why);
    const struct snapshot *read = reader_snapshot(reader);
    snapshot_init(&written);
    uint64_t index = 0;
    for (; reader_next(reader); index++) {
        advance_at_random(&written, index, &seed);
        assert_true(read->index == index && read->time_us == written.time_us);
        assert_true(read->series.count >= written.series.count);
        for (size_t id = 0; id < written.series.count; id++) {
            const struct series *ours = &written.series.items[id], *found = &read->series.items[id];
            assert_true(found->present == ours->present && found->value == ours->value);
            assert_string_equal(series_label(found, "cpu"), series_label(ours, "cpu"));
        }
    }
    snapshot_free(&written);
    reader_close(reader);
    return index;
}

static void any_run_comes_back_exactly_and_any_cut_leaves_its_start(void **state)
{
    char *path = alloc_format("%s/random.jvr", ((struct fixture *)*state)->root);
    for (unsigned seed = 0; seed < 30; seed++) {
        uint64_t samples = 1 + seed * 7;
        struct stat status;
        write_at_random(path, samples, seed);
        assert_int_equal(compare_with_run(path, seed), samples);
        for (unsigned cuts = 0, place = seed; cuts < 4 && stat(path, &status) == 0; cuts++) {
            off_t lost = rand_r(&place) % (status.st_size - WIRE_HEADER_BYTES + 1) / 2;
            assert_int_equal(truncate(path, status.st_size - lost), 0);
            uint64_t left = compare_with_run(path, seed);
            assert_true(left <= samples);
            samples = left;
        }
    }
    free(path);
}

static void write_cores_between_others(const char *path)
{
    struct snapshot snapshot;
    struct error why;
    struct writer *writer = writer_open(path, WRITER_NEW, &why);
    snapshot_init(&snapshot);
    for (size_t id = 0; id < SERIES; id++)
        snapshot_define(&snapshot, id % 3 ? METRIC_JOB_CPU : METRIC_JOB_CORE,
                        LABELS("cpu", &"01234"[id]));
    snapshot.series.items[4].has_clock = true;
    snapshot.series.items[4].clock = 2;
    for (uint64_t index = 0; index < SAMPLES; index++) {
        snapshot.index = index;
        snapshot_clear_values(&snapshot);
        for (size_t id = 0; id < SERIES; id++)
            if (is_present(index, id))
                snapshot_set(&snapshot, id, value_at(index, id));
        writer_add(writer, &snapshot);
    }
    json_t *end = json_object();
    assert_true(writer_close(writer, &snapshot, end, INT64_MAX, &why));
    json_decref(end);
    snapshot_free(&snapshot);
}

static void leaving_a_metric_out_keeps_the_others_values_and_clocks(void **state)
{
    static const size_t kept[] = {1, 2, 4};
    struct error why;
    char *path = alloc_format("%s/mixed.jvr", ((struct fixture *)*state)->root);
    write_cores_between_others(path);
    struct reader *reader = reader_open(path, &why);
    partial_reader_leave_out(reader, METRIC_JOB_CORE);
    const struct snapshot *snapshot = reader_snapshot(reader);
    assert_int_equal(snapshot->series.count, COUNT_OF(kept));
    assert_int_equal(snapshot->series.items[2].clock, 1);
    for (uint64_t index = 0; index < SAMPLES; index++) {
        assert_true(reader_next(reader));
        for (size_t i = 0; i < COUNT_OF(kept); i++) {
            const struct series *series = &snapshot->series.items[i];
            assert_string_equal(series_label(series, "cpu"), &"01234"[kept[i]]);
            assert_int_equal(series->present, is_present(index, kept[i]));
            if (series->present)
                assert_int_equal(series->value, value_at(index, kept[i]));
        }
    }
    assert_false(reader_next(reader));
    reader_close(reader);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_file_cut_at_any_byte_gives_every_whole_sample),
        FIXTURE_TEST(one_wrong_byte_anywhere_costs_at_most_its_own_sample),
        FIXTURE_TEST(a_hole_of_any_size_costs_only_the_samples_in_it),
        FIXTURE_TEST(leaving_a_metric_out_keeps_the_others_values_and_clocks),
        FIXTURE_TEST(a_growing_file_can_be_followed),
        FIXTURE_TEST(any_run_comes_back_exactly_and_any_cut_leaves_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
