#include "cluster/scrape/scraper.h"

#include "base/clock.h"
#include "cluster/scrape/lane.h"
#include "cluster/scrape/poller.h"

struct source {
    const char *instance;
    struct poller *poller;
    struct harvest *harvest; /* the latest; NULL before the first */
    struct lane *lane;       /* NULL until the snapshot has had a harvest */
    bool is_crowded, awaits_recovery;
    bool was_said[TROUBLE_COUNT];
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

static void report(const struct scraper *scraper, struct source *source, enum trouble trouble,
                   const char *reason, struct snapshot *out)
{
    const char *part = trouble == TROUBLE_LINE    ? "some lines of "
                       : trouble == TROUBLE_CHURN ? "new series of "
                                                  : "";
    char *name = alloc_format("%s%s", part, source->instance);
    snapshot_note_absent(out, name, REASON_WITH(FAILED, reason));
    if (!source->was_said[trouble]) {
        scraper->say("cannot scrape %s: %s", name, reason);
        source->awaits_recovery |= !*part;
    }
    source->was_said[trouble] = true;
    free(name);
}

static void take_in(struct scraper *scraper, struct source *source, struct snapshot *out)
{
    const struct harvest *harvest = source->harvest;
    if (!source->lane)
        source->lane =
            lane_new((struct lane_setting){.instance = source->instance,
                                           .target = (int)(source - scraper->sources.items),
                                           .max_series = scraper->share,
                                           .origin_ns = scraper->origin_ns,
                                           .claims = &scraper->claims});
    source->is_crowded = !lane_bind(source->lane, harvest, out);
    if (harvest->failure) {
        report(scraper, source, harvest->failure, harvest->why.text, out);
        return;
    }
    if (source->awaits_recovery)
        scraper->say("%s can be scraped now", source->instance);
    source->awaits_recovery = false;
    if (*harvest->omission.text)
        report(scraper, source, TROUBLE_LINE, harvest->omission.text, out);
    if (source->is_crowded) {
        struct error why;
        error_set(&why, "over time, it has used up its room for %zu series or %d MiB of labels",
                  scraper->share, (int)(SCRAPE_CHURN_FACTOR * SCRAPE_MAX_KEYS_BYTES / MIB));
        report(scraper, source, TROUBLE_CHURN, why.text, out);
    }
}

void scraper_record(struct scraper *scraper, struct snapshot *out)
{
    if (scraper->sources.count)
        claims_note_native(&scraper->claims, out);
    EACH (source, scraper->sources) {
        struct harvest *fresh = poller_take(source->poller);
        if (fresh) {
            harvest_free(source->harvest);
            source->harvest = fresh;
        }
        if (!source->harvest)
            continue;
        if (fresh || !source->lane)
            take_in(scraper, source, out);
        lane_record(source->lane, source->harvest, out);
    }
}

bool scraper_is_crowded(const struct scraper *scraper)
{
    bool is_crowded = false;
    EACH (source, scraper->sources)
        is_crowded |= source->is_crowded;
    return is_crowded;
}

void scraper_detach(struct scraper *scraper)
{
    EACH (source, scraper->sources) {
        lane_free(source->lane);
        source->lane = NULL;
        source->is_crowded = false;
    }
    claims_free(&scraper->claims);
}

void scraper_stop(struct scraper *scraper)
{
    scraper_detach(scraper);
    EACH (source, scraper->sources) {
        poller_stop(source->poller);
        harvest_free(source->harvest);
    }
    free(scraper->sources.items);
    free(scraper);
}
