/* What is written comes back exactly, and so does all that survives a cut or damage. */
#include "support/fixture.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "recording/reader.h"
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
    json_t *losses = reader_losses(reader);
    outcome.losses = json_array_size(losses);
    json_decref(losses);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_file_cut_at_any_byte_gives_every_whole_sample),
        FIXTURE_TEST(one_wrong_byte_anywhere_costs_at_most_its_own_sample),
        FIXTURE_TEST(a_hole_of_any_size_costs_only_the_samples_in_it),
        FIXTURE_TEST(a_growing_file_can_be_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
