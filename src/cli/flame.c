/* jobvitals flame: the stacks of a recording, or of part of it. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "cli/cli.h"
#include "insight/hot_functions.h"
#include "query/cell_range.h"
#include "render/flame_export.h"
#include "render/flame_json.h"
#include "render/report.h"
#include "render/report_page.h"
#include "render/summary_rows.h"

#define LONGEST_SECONDS 1e12
#define NAMES_LISTED_BYTES 300

static const char help[] =
    "Usage: jobvitals flame [OPTION]... FILE\n\n"
    "Writes the stacks of a recording that was made with --profile to standard output.\n\n"
    "      --from SECONDS   from this time since the start\n"
    "      --to SECONDS     up to this time\n"
    "      --phase NAME     only the phases of this name\n"
    "      --cell R         only a notebook's cell N, or cells A:B, A: or :B\n"
    "      --kind KIND      native, python-cpu or python-wall (default: python-cpu if that is\n"
    "                       most of the time, else native)\n"
    "      --format FORMAT  folded (the default), speedscope or html\n";

struct request {
    int64_t from_us, to_us;
    const char *phase, *cells, *format, *path;
    struct cell_range range;
    enum flame_kind kind; /* FLAME_KINDS to have one chosen */
};

static int64_t parse_time_us(const char *flag)
{
    char *end;
    double seconds = strtod(optarg, &end);
    if (*end || end == optarg || !(seconds >= 0))
        cli_usage_error("%s takes seconds since the start, such as 1.5, not \"%s\"", flag, optarg);
    return llround(fmin(seconds, LONGEST_SECONDS) * 1e6);
}

static struct cell_range parse_cells(const char *text)
{
    struct cell_range range = {.last = INT64_MAX};
    char *end = (char *)text;
    if (*text != ':')
        range.first = strtoll(text, &end, 10);
    if (*end != ':')
        range.last = range.first;
    else if (*++end)
        range.last = strtoll(end, &end, 10);
    if (*end || !*text || range.first < 0 || range.last < range.first)
        cli_usage_error("--cell takes N, A:B, A: or :B, not \"%s\"", text);
    return range;
}

static struct request parse(int argc, char **argv)
{
    static const struct option options[] = {
        {"from", required_argument, NULL, 'F'},  {"to", required_argument, NULL, 'T'},
        {"phase", required_argument, NULL, 'P'}, {"cell", required_argument, NULL, 'C'},
        {"kind", required_argument, NULL, 'K'},  {"format", required_argument, NULL, 'O'},
        {"help", no_argument, NULL, 'h'},        {0}};
    struct request request = {.to_us = INT64_MAX, .format = "folded", .kind = FLAME_KINDS};
    for (int option; (option = cli_next_option(argc, argv, "", options, help)) != -1;) {
        if (option == 'F')
            request.from_us = parse_time_us("--from");
        else if (option == 'T')
            request.to_us = parse_time_us("--to");
        else if (option == 'P')
            request.phase = optarg;
        else if (option == 'C')
            request.range = parse_cells(request.cells = optarg);
        else if (option == 'O')
            request.format = optarg;
        else if ((request.kind = flame_kind_named(optarg)) == FLAME_KINDS)
            cli_usage_error("unknown kind \"%s\"; use native, python-cpu or python-wall", optarg);
    }
    if (!text_list_has(text_of("folded speedscope html"), ' ', request.format))
        cli_usage_error("unknown format \"%s\"; use folded, speedscope or html", request.format);
    if (request.from_us >= request.to_us)
        cli_usage_error("--from must be before --to");
    if (request.phase && request.cells)
        cli_usage_error("give --phase or --cell, not both");
    if (optind != argc - 1)
        cli_usage_error("give one recording");
    request.path = argv[optind];
    return request;
}

static void add_within(struct flame *flame, const struct request *request, int64_t from_us,
                       int64_t to_us)
{
    if (from_us < request->to_us && to_us > request->from_us)
        flame_add_span(flame, max64(from_us, request->from_us), min64(to_us, request->to_us));
}

static bool select_phases(struct flame *flame, const struct request *request,
                          const struct snapshot *snapshot, struct error *why)
{
    struct buffer names = {0};
    bool has_any = false;
    for (size_t i = 0; i <= snapshot->marks.count; i++) {
        struct mark mark = i ? snapshot->marks.items[i - 1] : (struct mark){0, "(start)"};
        if (*mark.name && strcmp(mark.name, request->phase) == 0) {
            add_within(flame, request, mark.time_us,
                       i < snapshot->marks.count ? snapshot->marks.items[i].time_us : INT64_MAX);
            has_any = true;
        }
        bool is_listed = names.length >= NAMES_LISTED_BYTES || !i || !*mark.name;
        for (size_t k = 1; !is_listed && k < i; k++)
            is_listed = strcmp(snapshot->marks.items[k - 1].name, mark.name) == 0;
        if (!is_listed)
            buffer_printf(&names, "%s%s", names.length ? ", " : "", mark.name);
    }
    if (!has_any)
        error_set(why, "%s has no phase \"%s\"; %s%s", request->path, request->phase,
                  names.length ? "its phases include " : "`jobvitals mark NAME` starts one",
                  buffer_text(&names).start);
    buffer_free(&names);
    return has_any;
}

static bool select_spans(struct flame *flame, const struct request *request,
                         const struct reader *reader, struct error *why)
{
    const struct snapshot *snapshot = reader_snapshot(reader);
    int64_t start_us, end_us = reader_last_time_us(reader);
    if (reader_end(reader) && request->from_us > end_us)
        return error_set(why, "%s ends at %.2f s, before --from", request->path,
                         (double)end_us / 1e6);
    if (request->phase)
        return select_phases(flame, request, snapshot, why);
    if (!request->cells) {
        add_within(flame, request, 0, INT64_MAX);
        return true;
    }
    EACH (cell, snapshot->cells)
        if (cell_range_has(&request->range, cell))
            add_within(flame, request, cell->start_us, cell->end_us);
    return cell_range_span(&request->range, snapshot, &start_us, &end_us) ||
           error_set(why, "%s has no cell %s", request->path, request->cells);
}

static char *make_title(const struct request *request, const struct snapshot *snapshot)
{
    struct buffer title = {0};
    const char *command = json_string_at(snapshot->meta, "command");
    buffer_printf(&title, "%s", command ? command : request->path);
    if (request->phase || request->cells)
        buffer_printf(&title, request->phase ? ", phase %s" : ", cell %s",
                      request->phase ? request->phase : request->cells);
    if (request->from_us)
        buffer_printf(&title, ", from %g s", (double)request->from_us / 1e6);
    if (request->to_us != INT64_MAX)
        buffer_printf(&title, ", up to %g s", (double)request->to_us / 1e6);
    return text_make_printable(title.bytes);
}

static void write_page(const struct flame *flame, enum flame_kind kind, const char *title)
{
    json_t *model = json_pack("{s:s, s:o}", "title", title, "flame",
                              flame_json(flame, kind, false, REPORT_MAX_BYTES / 2));
    struct buffer page = {0}, plain = {0};
    summary_rows_profile(&plain, json_object_get(model, "flame"));
    report_page_write(&page, title, plain.bytes, model);
    fwrite(page.bytes, 1, page.length, stdout);
    buffer_free(&page);
    buffer_free(&plain);
    json_decref(model);
}

/* Folded stacks and speedscope have no place for these. */
static void tell_of_gaps(const struct flame *flame, enum flame_kind kind)
{
    json_t *totals = hot_functions_describe_kind(flame, kind, 0);
    double lost = json_number_at(totals, "lost_samples"), system_s = 0;
    double truncated = json_number_at(totals, "truncated_samples");
    EACH (span, flame->spans)
        system_s += fmax(span->system_s, 0);
    if (json_number_at(totals, "samples") == 0)
        cli_warn("there are no %s samples in this range, as far as slices of 0.1 s tell",
                 flame_kind_names[kind]);
    for (enum stack_source source = 0; source < STACK_SOURCES; source++) {
        const char *reason = json_string_at(flame->unavailable, stack_source_key(source));
        if (reason)
            cli_warn("%s stacks: %s", source == SOURCE_NATIVE ? "native" : "Python", reason);
    }
    if (json_number_at(totals, "unseen_seconds") > 0)
        cli_warn("%s of CPU time is not in these stacks: it can be of another kind, in the kernel, "
                 "or in processes too short for this rate",
                 humanize_duration(json_number_at(totals, "unseen_seconds")).text);
    if (lost + truncated > 0)
        cli_warn("samples: %.0f, of which truncated: %.0f; lost: %.0f",
                 json_number_at(totals, "samples"), truncated, lost);
    if (kind == FLAME_NATIVE && !flame->is_node_wide &&
        system_s > fmax(json_number_at(totals, "seconds") / 20, 0.05))
        cli_warn("beside %s in these stacks, the job spent %s in the kernel, which is not sampled",
                 humanize_duration(json_number_at(totals, "seconds")).text,
                 humanize_duration(system_s).text);
    json_decref(totals);
}

int command_flame(int argc, char **argv)
{
    struct request request = parse(argc, argv);
    struct flame flame;
    struct error why;
    struct reader *reader = reader_open(request.path, &why);
    bool is_page = strcmp(request.format, "html") == 0;
    if (!reader || (is_page && !report_is_built_in(&why)))
        cli_fail(&why);
    const struct snapshot *snapshot = reader_snapshot(reader);
    if (!json_object_get(snapshot->meta, "profile")) {
        bool is_agents_job = json_object_get(snapshot->meta, "job");
        error_set(&why, "%s has no stacks; %s", request.path,
                  is_agents_job ? "an agent with --profile keeps them in the node's files"
                                : "record with --profile");
        cli_fail(&why);
    }
    flame_init(&flame);
    if (!select_spans(&flame, &request, reader, &why))
        cli_fail(&why);
    flame_read_stacks(&flame, 0, request.path, snapshot);
    flame_read_cpu_time(&flame, 0, reader);

    enum flame_kind kind =
        request.kind == FLAME_KINDS ? hot_functions_choose_kind(&flame) : request.kind;
    char *title = make_title(&request, snapshot);
    if (is_page)
        write_page(&flame, kind, title);
    else if (strcmp(request.format, "speedscope") == 0)
        flame_export_speedscope(stdout, &flame, kind, title);
    else
        flame_export_folded(stdout, &flame, kind);
    tell_of_gaps(&flame, kind);
    while (reader_next(reader)) /* so that it knows what the file lacks */
        continue;
    cli_close_recording(reader, request.path);
    flame_free(&flame);
    free(title);
    return EXIT_SUCCESS;
}
