#include "cluster/scrape/scraper.h"

#include "base/clock.h"
#include "cluster/scrape/poller.h"
#include "cluster/scrape/target_series.h"

struct source {
    const char *instance;
    struct poller *poller;
    struct scrape_result *result; /* the latest; NULL before the first */
    struct target_series *series; /* NULL until the snapshot has had a result */
    bool is_full, awaits_recovery;
    bool was_said[SCRAPE_PROBLEM_COUNT];
};

struct scraper {
    ARRAY(struct source) sources;
    struct claims claims;
    size_t share; /* of a snapshot's series, for each target */
    int64_t origin_ns;
    say_function *say;
};

struct scraper *scraper_start(const scrape_target_list *targets,
                              const struct scrape_options *options, say_function *say,
                              struct error *why)
{
    struct scraper *scraper = alloc_zeroed(1, sizeof *scraper);
    scraper->say = say;
    scraper->origin_ns = clock_now_ns();
    scraper->share = (size_t)min64(SCRAPE_MAX_SNAPSHOT_SERIES / max64((int64_t)targets->count, 1),
                                   SCRAPE_CHURN_FACTOR * SCRAPE_MAX_SERIES);
    EACH (target, *targets) {
        struct poller *poller = poller_start(
            target, options, (size_t)min64((int64_t)scraper->share, SCRAPE_MAX_SERIES), why);
        if (!poller) {
            scraper_stop(scraper);
            return NULL;
        }
        *ARRAY_ADD(scraper->sources) =
            (struct source){.instance = target->instance, .poller = poller};
    }
    return scraper;
}

static void report(const struct scraper *scraper, struct source *source,
                   enum scrape_problem problem, const char *reason, struct snapshot *out)
{
    const char *part = problem == SCRAPE_PROBLEM_LINE    ? "some lines of "
                       : problem == SCRAPE_PROBLEM_CHURN ? "new series of "
                                                         : "";
    char *name = alloc_format("%s%s", part, source->instance);
    snapshot_note_absent(out, name, REASON_WITH(FAILED, reason));
    if (!source->was_said[problem]) {
        scraper->say("cannot scrape %s: %s", name, reason);
        source->awaits_recovery |= !*part;
    }
    source->was_said[problem] = true;
    free(name);
}

static void bind_result(struct scraper *scraper, struct source *source, struct snapshot *out)
{
    const struct scrape_result *result = source->result;
    if (!source->series)
        source->series = target_series_new(
            (struct target_series_setting){.instance = source->instance,
                                           .position = (int)(source - scraper->sources.items),
                                           .max_series = scraper->share,
                                           .origin_ns = scraper->origin_ns,
                                           .claims = &scraper->claims});
    source->is_full = !target_series_bind(source->series, result, out);
    if (result->failure) {
        report(scraper, source, result->failure, result->why.text, out);
        return;
    }
    if (source->awaits_recovery)
        scraper->say("%s can be scraped now", source->instance);
    source->awaits_recovery = false;
    if (*result->omission.text)
        report(scraper, source, SCRAPE_PROBLEM_LINE, result->omission.text, out);
    if (source->is_full) {
        struct error why;
        error_set(&why, "over time, it has used up its room for %zu series or %d MiB of labels",
                  scraper->share, (int)(SCRAPE_CHURN_FACTOR * SCRAPE_MAX_KEYS_BYTES / MIB));
        report(scraper, source, SCRAPE_PROBLEM_CHURN, why.text, out);
    }
}

void scraper_record(struct scraper *scraper, struct snapshot *out)
{
    if (scraper->sources.count)
        claims_note_native(&scraper->claims, out);
    EACH (source, scraper->sources) {
        struct scrape_result *fresh = poller_take(source->poller);
        if (fresh) {
            scrape_result_free(source->result);
            source->result = fresh;
        }
        if (!source->result)
            continue;
        if (fresh || !source->series)
            bind_result(scraper, source, out);
        target_series_record(source->series, source->result, out);
    }
}

bool scraper_is_full(const struct scraper *scraper)
{
    bool is_full = false;
    EACH (source, scraper->sources)
        is_full |= source->is_full;
    return is_full;
}

void scraper_detach(struct scraper *scraper)
{
    EACH (source, scraper->sources) {
        target_series_free(source->series);
        source->series = NULL;
        source->is_full = false;
    }
    claims_free(&scraper->claims);
}

void scraper_stop(struct scraper *scraper)
{
    scraper_detach(scraper);
    EACH (source, scraper->sources) {
        poller_stop(source->poller);
        scrape_result_free(source->result);
    }
    free(scraper->sources.items);
    free(scraper);
}
