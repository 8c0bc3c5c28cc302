/* What libFuzzer calls: the target that $FUZZ_TARGET names, and mutations that keep an input's
 * shape, so that they get past the first check. */
#include <ctype.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/prometheus_text.h"
#include "config/thresholds.h"
#include "fuzz.h"
#include "recording/wire.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room);

static const struct {
    const char *name;
    fuzz_target *run;
} targets[] = {
    {"summary", fuzz_summary},
    {"export", fuzz_export},
    {"report", fuzz_report},
    {"cells", fuzz_cells},
    {"stores", fuzz_stores},
    {"history", fuzz_history},
    {"folder_index", fuzz_folder_index},
    {"node_files", fuzz_node_files},
    {"job_files", fuzz_job_files},
    {"python_stacks", fuzz_python_stacks},
    {"asyncio_tasks", fuzz_asyncio_tasks},
    {"native_stacks", fuzz_native_stacks},
    {"jit_files", fuzz_jit_files},
    {"jit_objects", fuzz_jit_objects},
    {"runtimes", fuzz_runtimes},
    {"sockets", fuzz_sockets},
    {"mapped_code", fuzz_mapped_code},
    {"plots", fuzz_plots},
    {"collectors", fuzz_collectors},
    {"findings", fuzz_findings},
    {"site_store", fuzz_site_store},
    {"panels", fuzz_panels},
    {"logs", fuzz_logs},
    {"marks", fuzz_marks},
    {"other_nodes", fuzz_other_nodes},
    {"options", fuzz_options},
    {"scrape", fuzz_scrape},
    {"http", fuzz_http},
    {"clickhouse", fuzz_clickhouse},
    {"cursor", fuzz_cursor},
};

static fuzz_target *chosen;
static char scratch[] = "/dev/shm/jobvitals-fuzz-XXXXXX";

void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

bool fuzz_next_part(struct text *rest, struct text *part)
{
    if (!rest->length)
        return false;
    const char *end = memmem(rest->start, rest->length, FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR));
    *part = (struct text){rest->start, end ? (size_t)(end - rest->start) : rest->length};
    *rest = (struct text){rest->start + part->length, rest->length - part->length};
    text_skip_prefix(rest, FUZZ_SEPARATOR);
    return true;
}

bool fuzz_write(const char *path, struct text content)
{
    if (*path == '/' || strstr(path, ".."))
        return false;
    const char *name = strrchr(path, '/');
    char *folder = alloc_format("./%.*s", name ? (int)(name - path) : 0, path);
    int fd = file_make_directories(folder) ? open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600) : -1;
    bool is_written = fd >= 0 && file_write_all(fd, content.start, content.length);
    file_close(&fd);
    free(folder);
    return is_written;
}

json_t *fuzz_thresholds(void)
{
    static json_t *thresholds;
    struct error why;
    if (!thresholds) {
        REQUIRE(thresholds_load(&thresholds, NULL, &why));
        json_object_set_new(json_object_at(json_object_at(thresholds, "findings"), "all"),
                            "min_seconds", json_real(0));
    }
    return thresholds;
}

void fuzz_check_text(struct buffer *text)
{
    for (struct text rest = buffer_text(text), line; text_split(&rest, '\n', &line);) {
        char *printable = text_make_printable(alloc_format("%.*s", (int)line.length, line.start));
        if (!text_equals(line, printable))
            fuzz_fail(printable, "a line is printable", 0);
        free(printable);
    }
    buffer_free(text);
}

void fuzz_check_exposition(struct buffer *text)
{
    struct prometheus_line parsed;
    struct error why;
    for (struct text rest = buffer_text(text), line; text_split(&rest, '\n', &line);)
        if (!prometheus_parse_line(line, &parsed, &why))
            fuzz_fail(alloc_format("%.*s", (int)line.length, line.start), why.text, 0);
    fuzz_check_text(text);
}

void fuzz_check_json(json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY);
    REQUIRE(text);
    free(text);
    json_decref(value);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type;
    return walk->level ? remove(path) : 0;
}

static void remove_scratch(void)
{
    rmdir(scratch);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *name = getenv("FUZZ_TARGET");
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (!name)
            puts(targets[i].name);
        else if (strcmp(name, targets[i].name) == 0)
            chosen = targets[i].run;
    }
    if (!name)
        exit(EXIT_SUCCESS);
    REQUIRE(chosen && mkdtemp(scratch) && chdir(scratch) == 0 && clearenv() == 0);
    atexit(remove_scratch);
    json_object_seed(1);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    chosen((struct text){(const char *)bytes, length});
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return 0;
}

#define PICK(array) (array)[(size_t)rand_r(seed) % COUNT_OF(array)]

static const char *const numbers[] = {
    "0",      "-1",         "1",           "0.5",        "1e-300",
    "1e300",  "-1e300",     "1e18",        "65536",      "2147483647",
    "100000", "4294967296", "-2147483649", "1000000000", "9223372036854775807",
};
static const char *const oddities[] = {
    "null", "true", "\"\"", "[]", "{}", "[null]", "[{}]", "{\"\\u001b\":\"\\u001b</script>\"}"};

/* Replaces one member, at any depth. */
static void mutate_json(json_t *parent, unsigned *seed)
{
    for (size_t size; (size = json_object_size(parent) + json_array_size(parent));) {
        size_t index = (size_t)rand_r(seed) % size;
        void *at = json_object_iter(parent);
        for (size_t i = 0; at && i < index; i++)
            at = json_object_iter_next(parent, at);
        json_t *member = at ? json_object_iter_value(at) : json_array_get(parent, index);
        if (json_object_size(member) + json_array_size(member) && rand_r(seed) % 4) {
            parent = member;
            continue;
        }
        member =
            json_loads(rand_r(seed) % 2 ? PICK(numbers) : PICK(oddities), JSON_DECODE_ANY, NULL);
        if (at)
            json_object_iter_set_new(parent, at, member);
        else
            json_array_set_new(parent, index, member);
        return;
    }
}

static bool put_other_json(struct buffer *out, struct text part, unsigned *seed)
{
    const char *brace = memchr(part.start, '{', part.length);
    size_t head = brace ? (size_t)(brace - part.start) : 0;
    json_t *value = json_loadb(part.start + head, part.length - head, 0, NULL);
    if (!value)
        return false;
    mutate_json(value, seed);
    char *text = json_dumps(value, JSON_COMPACT);
    buffer_append(out, part.start, head);
    buffer_printf(out, "%s", text);
    free(text);
    json_decref(value);
    return true;
}

static void put_other_number(struct buffer *out, struct text part, unsigned *seed)
{
    size_t start = (size_t)rand_r(seed) % (part.length + 1);
    while (start < part.length && !isdigit((unsigned char)part.start[start]))
        start++;
    size_t end = start;
    while (end < part.length && isdigit((unsigned char)part.start[end]))
        end++;
    buffer_append(out, part.start, start);
    buffer_printf(out, "%s", rand_r(seed) % 8 ? PICK(numbers) : rand_r(seed) % 2 ? "nan" : "inf");
    buffer_append(out, part.start + end, part.length - end);
}

static void put_other_varint(struct buffer *out, struct text part, unsigned *seed)
{
    static const uint64_t extremes[] = {0,          1ULL << 18, 1ULL << 32,     1ULL << 50,
                                        1ULL << 62, INT64_MAX,  UINT64_MAX - 1, UINT64_MAX};
    size_t start = (size_t)rand_r(seed) % (rand_r(seed) % 2 ? 16 : part.length + 1);
    start = start < part.length ? start : part.length;
    struct wire_input in = {.rest = {part.start + start, part.length - start}};
    wire_get_unsigned(&in);
    buffer_append(out, part.start, start);
    wire_put_unsigned(out, PICK(extremes));
    buffer_append(out, in.rest.start, in.rest.length);
}

static void put_other_bytes(struct buffer *out, struct text part)
{
    size_t start = out->length, room = part.length + 256;
    char *bytes = memcpy(buffer_reserve(out, room), part.start, part.length);
    buffer_resize(out, start + LLVMFuzzerMutate((uint8_t *)bytes, part.length, room));
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed)
{
    struct text input = {(const char *)bytes, length}, part;
    size_t count = 0;
    for (struct text rest = input; fuzz_next_part(&rest, &part);)
        count++;
    int kind = rand_r(&seed) % 16;
    if (!count || kind == 0)
        return LLVMFuzzerMutate(bytes, length, room);
    /* Half of the time, a part is as likely as it is long. */
    bool by_length = rand_r(&seed) % 2;
    size_t place = (size_t)rand_r(&seed) % (by_length ? length : count);
    for (struct text rest = input; fuzz_next_part(&rest, &part);)
        if (by_length ? rest.start > input.start + place : place-- == 0)
            break;

    struct buffer out = {0};
    size_t before = (size_t)(part.start - input.start);
    buffer_append(&out, input.start, before);
    if (kind == 1) {
        buffer_append(&out, part.start, part.length);
        buffer_printf(&out, "%s", FUZZ_SEPARATOR);
        buffer_append(&out, part.start, part.length);
    } else if (kind > 11 && memchr(part.start, '\0', part.length)) {
        put_other_varint(&out, part, &seed);
    } else if (kind > 11) {
        put_other_number(&out, part, &seed);
    } else if (kind > 2 && (kind > 10 || !put_other_json(&out, part, &seed))) {
        put_other_bytes(&out, part);
    }
    buffer_append(&out, part.start + part.length, length - before - part.length);
    length = out.length < room ? out.length : room;
    memcpy(bytes, out.bytes, length);
    buffer_free(&out);
    return length;
}
