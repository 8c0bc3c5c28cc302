#include "cluster/folder/host_series.h"
#include "base/parallel.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/number.h"
#include "cluster/folder/description.h"
#include "query/matching.h"

/* Time is worked through in windows, so that memory does not grow with the range. */
#define WINDOW_SLOTS 256
#define MAX_SERIES 16384
#define MAX_SERIES_STEPS (8 * MIB)

struct host_pass {
    struct folder *folder;
    const struct measure *measure;
    const struct scope *scope;
    int64_t slot_s, first_slot; /* the second is the window's */
    size_t most_series;

    pthread_mutex_t lock; /* for all that follows */
    struct intern identities, recordings, boards;
    host_series_list *series;         /* by identity */
    ARRAY(struct overlap *) windows;  /* by identity */
    ARRAY(struct board_place) places; /* by identity */
    bool has_too_many;
};

/* A series of a file, and where its tallies go. */
struct use {
    size_t id, column;
    struct overlap *window;
};

struct file_pass {
    struct host_pass *host;
    ARRAY(size_t) ids;
    ARRAY(struct use) uses;
    uint32_t recording;
};

/* NULL if there are too many series. */
static struct overlap *window_of(struct host_pass *host, size_t position,
                                 const struct origin *origin, const struct point_series *series,
                                 struct buffer *scratch)
{
    matching_identity(scratch, host->measure, position, origin, series);
    pthread_mutex_lock(&host->lock);
    uint32_t identity = intern_add(&host->identities, scratch->bytes, scratch->length);
    host->has_too_many |= identity >= host->most_series;
    if (!host->has_too_many && identity == host->series->count) {
        *ARRAY_ADD(*host->series) =
            (struct host_series){position, matching_keys(host->measure, origin, series),
                                 alloc_zeroed(scope_steps(host->scope), sizeof(struct tally))};
        *ARRAY_ADD(host->windows) = alloc_zeroed(WINDOW_SLOTS, sizeof(struct overlap));
        *ARRAY_ADD(host->places) =
            matching_board(&host->boards, host->measure, position, origin, series);
    }
    struct overlap *window = host->has_too_many ? NULL : host->windows.items[identity];
    pthread_mutex_unlock(&host->lock);
    return window;
}

static void find_uses(struct file_pass *pass, const struct origin *origin,
                      const struct description *description)
{
    const struct measure *measure = pass->host->measure;
    const struct snapshot *snapshot = reader_snapshot(description->reader);
    struct buffer scratch = {0};
    for (size_t id = 0; id < snapshot->series.count; id++) {
        const struct point_series *series = matching_may_take(measure, &snapshot->series.items[id])
                                                ? points_series(description->names, snapshot, id)
                                                : NULL;
        for (size_t i = 0; series && i < measure_selection_count(measure); i++) {
            struct overlap *window = matching_takes(measure, i, pass->host->scope, origin, series)
                                         ? window_of(pass->host, i, origin, series, &scratch)
                                         : NULL;
            if (window)
                *ARRAY_ADD(pass->uses) = (struct use){.id = id, .window = window};
        }
    }
    buffer_free(&scratch);
}

static void choose_columns(struct file_pass *pass, const struct snapshot *snapshot)
{
    size_t *columns = alloc_zeroed(snapshot->series.count, sizeof *columns);
    EACH (use, pass->uses) {
        const struct series *series = &snapshot->series.items[use->id];
        columns[use->id] = columns[series->has_clock ? series->clock : use->id] = SIZE_MAX;
    }
    for (size_t id = 0; id < snapshot->series.count; id++) {
        if (!columns[id])
            continue;
        columns[id] = pass->ids.count;
        *ARRAY_ADD(pass->ids) = id;
    }
    EACH (use, pass->uses)
        use->column = columns[use->id];
    free(columns);
}

/* Files that only go on where another ended get the same number. */
static uint32_t recording_of(struct host_pass *host, const struct origin *origin)
{
    if (!*origin->job && !*origin->run)
        return NODE_RECORDING;
    char *name = alloc_format("%s %s", origin->run, origin->job);
    pthread_mutex_lock(&host->lock);
    uint32_t recording = intern_add(&host->recordings, name, strlen(name)) + 1;
    pthread_mutex_unlock(&host->lock);
    free(name);
    return recording;
}

static void add_row(void *context, int64_t start_s, const struct tally *row)
{
    const struct file_pass *pass = context;
    struct host_pass *host = pass->host;
    int64_t place = start_s / host->slot_s - host->first_slot;
    pthread_mutex_lock(&host->lock);
    EACH (use, pass->uses)
        if (row[use->column].duration_s > 0)
            overlap_add(&use->window[place], row[use->column], pass->recording);
    pthread_mutex_unlock(&host->lock);
}

/* The part of some slots that is in the scope. */
static int64_t start_in_scope(const struct host_pass *host, int64_t slot)
{
    const struct scope *scope = host->scope;
    return min64(max64(slot * host->slot_s, scope->from_s), scope->to_s);
}

/* A slot that the range cuts is read second by second, unless the file lies on one side. */
static void read_window(struct file_pass *pass, const struct folder_file *file)
{
    const struct host_pass *host = pass->host;
    int64_t slot_s = host->slot_s, from_s = start_in_scope(host, host->first_slot);
    int64_t to_s = start_in_scope(host, host->first_slot + WINDOW_SLOTS);
    if (file->outline.first_s >= from_s)
        from_s -= from_s % slot_s;
    if (file->outline.has_end && file->outline.last_s < to_s)
        to_s = (to_s + slot_s - 1) / slot_s * slot_s;
    int64_t whole_from_s = min64((from_s + slot_s - 1) / slot_s * slot_s, to_s);
    int64_t whole_to_s = max64(to_s - to_s % slot_s, whole_from_s);
    const int64_t parts[][3] = {
        {1, from_s, whole_from_s}, {slot_s, whole_from_s, whole_to_s}, {1, whole_to_s, to_s}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        slot_totals_read(host->folder,
                         &(struct slot_request){file, pass->ids.items, pass->ids.count, parts[i][0],
                                                parts[i][1], parts[i][2], add_row, pass});
}

static void read_file(void *context, void *item)
{
    const struct folder_file *file = item;
    struct host_pass *host = context;
    struct file_pass pass = {.host = host, .recording = recording_of(host, &file->origin)};
    struct cached *cached = description_take(host->folder, file);
    const struct description *description = cached->value;
    if (description)
        find_uses(&pass, &file->origin, description);
    if (description && pass.uses.count)
        choose_columns(&pass, reader_snapshot(description->reader));
    cache_give_back(host->folder->cache, cached);
    if (pass.uses.count)
        read_window(&pass, file);
    free(pass.ids.items);
    free(pass.uses.items);
}

/* A board's instances together count for as long as the longest, unless the board has data. */
static double share_of_instance(const struct host_pass *host, size_t board, size_t place,
                                double length_s)
{
    double longest_s = 0, all_s = 0;
    for (size_t other = 0; other < host->places.count; other++) {
        if (host->places.items[other].board != board)
            continue;
        double own_s = overlap_count(&host->windows.items[other][place], length_s).duration_s;
        if (own_s > 0 && !host->places.items[other].is_instance)
            return 0;
        longest_s = fmax(longest_s, own_s);
        all_s += own_s;
    }
    return longest_s / all_s;
}

static void empty_windows(struct host_pass *host)
{
    const struct scope *scope = host->scope;
    size_t steps[WINDOW_SLOTS];
    double lengths_s[WINDOW_SLOTS];
    for (int64_t place = 0; place < WINDOW_SLOTS; place++) {
        int64_t start_s = start_in_scope(host, host->first_slot + place);
        steps[place] = scope->step_s ? (start_s - scope_first_s(scope)) / scope->step_s : 0;
        lengths_s[place] = (double)(start_in_scope(host, host->first_slot + place + 1) - start_s);
    }
    for (size_t identity = 0; identity < host->windows.count; identity++) {
        const struct overlap *window = host->windows.items[identity];
        struct board_place own = host->places.items[identity];
        for (size_t place = 0; place < WINDOW_SLOTS; place++) {
            if (window[place].tally.duration_s == 0 || lengths_s[place] == 0)
                continue;
            struct tally tally = overlap_count(&window[place], lengths_s[place]);
            double share =
                own.is_instance ? share_of_instance(host, own.board, place, lengths_s[place]) : 1;
            tally_add(&host->series->items[identity].steps[steps[place]], tally, share);
        }
    }
    EACH (window, host->windows)
        memset(*window, 0, WINDOW_SLOTS * sizeof **window);
}

/* The window starts at the first time from `from_s` on that a file covers. False if none does. */
static bool read_next_window(struct host_pass *host, file_selection files, int64_t from_s)
{
    file_selection within = {0}; /* it borrows their strings */
    EACH (file, files) {
        if (file->outline.last_s < from_s)
            continue;
        if (!within.count)
            host->first_slot = max64(from_s, file->outline.first_s) / host->slot_s;
        if (file->outline.first_s / host->slot_s < host->first_slot + WINDOW_SLOTS)
            *ARRAY_ADD(within) = *file;
    }
    parallel_for_each(within.items, within.count, sizeof *within.items, true, read_file, host);
    empty_windows(host);
    free(within.items);
    return within.count;
}

bool host_series_read(struct folder *folder, const struct measure *measure,
                      const struct scope *scope, file_selection files, host_series_list *out,
                      struct error *why)
{
    struct host_pass host = {
        .folder = folder,
        .measure = measure,
        .scope = scope,
        .slot_s = scope_slot_s(scope),
        .most_series = (size_t)min64(MAX_SERIES, MAX_SERIES_STEPS / (int64_t)scope_steps(scope)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .series = out};
    for (int64_t from_s = scope->from_s;
         from_s < scope->to_s && !host.has_too_many && read_next_window(&host, files, from_s);)
        from_s = (host.first_slot + WINDOW_SLOTS) * host.slot_s;
    EACH (window, host.windows)
        free(*window);
    free(host.windows.items);
    free(host.places.items);
    intern_free(&host.boards);
    intern_free(&host.identities);
    intern_free(&host.recordings);
    return !host.has_too_many ||
           error_set(why, "%s has more than %zu series for this; choose less time or fewer steps",
                     files.items->origin.host, host.most_series);
}
