/* The rules about a job that waits for a peer, or that has come to a standstill. */
#include "insight/delay.h"
#include "metric/storage_waits.h"

/* Beside a peer in the same job that computes all the time, the waiting costs nothing. */
#define MOSTLY_WAITING_RATIO 2.5
/* The job's end, and the signal before it, stir the last samples. */
#define ENDING_S 3
#define WORK_AFTER_WAIT_S 0.5
#define STILL_ROW 0.8
/* In a longer gap of the recording, the job may have done anything. */
#define LONGEST_GAP_S 60
/* A hung job can still send heartbeats, or log a line now and then. */
#define STIRRING_RATIO 0.1
#define BUSY_GPU 0.05
#define MOST_NAMED_THREADS 5

static double lost_to_network(struct moment at)
{
    double waiting = fmaxf(at.row->delay_network, at.row->split_network);
    double computing = at.row->split_computing;
    return !(waiting < MOSTLY_WAITING_RATIO * computing)
               ? waiting
               : fmin(waiting, not_below_zero(1 - computing));
}

bool rule_network_bound(const struct judged_job *job, const struct job_part *part,
                        struct finding *out)
{
    if (!delay_find(job, part, lost_to_network, out))
        return false;
    const struct figures *used = &part->usage.judged;
    buffer_printf(&out->evidence, "Waiting for sockets took %.0f%% of its time",
                  100 * out->strength);
    delay_say_where(&out->evidence, part, DELAY_network, "for");
    if (!isnan(used->network_received_bytes + used->network_sent_bytes))
        buffer_printf(
            &out->evidence, ". It received %s/s and sent %s/s",
            humanize_bytes(round(used->network_received_bytes / used->running_seconds)).text,
            humanize_bytes(round(used->network_sent_bytes / used->running_seconds)).text);
    buffer_printf(&out->evidence, ".");
    buffer_printf(&out->advice,
                  "More cores will not help. Ask for many items in one request, keep several "
                  "requests in flight, or copy the data to the cluster before the job starts.");
    return true;
}

/* The standstill with which a node's recording ends. */
struct standstill {
    double from_s, to_s, still_s, stuck_s;
};

/* A thread can sleep while a GPU works for it. A GPU that waits for another looks busy, though. */
static bool has_working_gpu(const struct job_part *part, const struct signal_row *row)
{
    for (size_t gpu = 0; gpu < part->signals.gpu_count; gpu++)
        if (row->gpus[gpu].gpu_utilization > BUSY_GPU &&
            !(row->split_spinning > 0.5F * row->cpu_cores))
            return true;
    return false;
}

static struct standstill find_standstill(const struct job_part *part, bool may_stir)
{
    struct standstill found = {NAN, NAN, 0, 0}, sum = found;
    double stirred_s = 0, worked_s = 0, received_bytes = 0;
    for (size_t i = part->signals.count; i-- > 0;) {
        const struct signal_row *row = &part->signals.items[i];
        bool is_still = row->delay_still >= STILL_ROW && !has_working_gpu(part, row);
        double span_s = row->end_s - row->begin_s;
        /* The first sample after a gap, such as an agent's restart, has no rates. */
        if (span_s == 0 && i > 0 && row->begin_s - row[-1].end_s <= LONGEST_GAP_S)
            continue;
        if (!is_still && isnan(sum.to_s)) {
            stirred_s += span_s * (has_working_gpu(part, row) ? 1 : 1 - fmaxf(row->delay_still, 0));
            worked_s += span_s * fmaxf(row->split_computing, 0);
            received_bytes += span_s * fmaxf(row->network_received, 0);
            /* A script can also succeed after a timeout has ended its hung command. */
            bool wait_ended_well = part->usage.outcome.exit_code == 0 &&
                                   (received_bytes > 0 || worked_s > WORK_AFTER_WAIT_S);
            if (wait_ended_well || stirred_s > ENDING_S + part->usage.judged.interval_seconds)
                break;
            continue;
        }
        if (!is_still && !may_stir)
            break;
        sum.to_s = fmax(sum.to_s, row->end_s);
        sum.from_s = row->begin_s;
        sum.still_s += is_still ? span_s * row->delay_still : 0;
        sum.stuck_s += is_still ? span_s * row->delay_stuck : 0;
        if (is_still &&
            (!may_stir || sum.still_s >= (1 - STIRRING_RATIO) * (sum.to_s - sum.from_s)))
            found = sum;
    }
    return found;
}

static bool has_hung(const struct judged_job *job, const struct job_part *part,
                     struct standstill *out)
{
    *out = find_standstill(part, false);
    if (out->stuck_s >= fmin(rule_threshold(job, "stuck_seconds"),
                             rule_threshold(job, "time_ratio") * part->usage.total.wall_seconds))
        return true;
    *out = find_standstill(part, true);
    return out->stuck_s >= rule_threshold(job, "stuck_seconds") ||
           out->still_s >= rule_threshold(job, "still_seconds");
}

static const char *const wait_words[] = {
#define X(name, words) words,
    WAIT_KINDS(X)
#undef X
};

/* Returns the most telling of the waits. */
static enum wait_kind name_waits(const struct job_part *part, double still_s, struct buffer *out)
{
    static const enum wait_kind telling[] = {WAIT_storage,   WAIT_mutex,  WAIT_file_lock,
                                             WAIT_full_pipe, WAIT_socket, WAIT_messages};
    size_t named = 0, best = COUNT_OF(telling);
    EACH (place, part->usage.judged.places) {
        /* The others are of earlier, shorter waits. */
        if (place->cause != DELAY_still || place->seconds < still_s / 2)
            continue;
        enum wait_kind wait = wait_kind_is_storage(place->wait) ? WAIT_storage : place->wait;
        for (size_t i = 0; i < best; i++)
            best = wait == telling[i] ? i : best;
        if (named++ >= MOST_NAMED_THREADS)
            continue;
        buffer_printf(out, named > 1 ? "; " : " The waits: ");
        delay_name_thread(out, place);
        buffer_printf(out, " for %s", wait_words[place->wait]);
        if (*place->place)
            buffer_printf(out, " (%s)", place->place);
    }
    if (named)
        buffer_printf(out, ".");
    return best < COUNT_OF(telling) ? telling[best] : WAIT_condition;
}

static const char *advise_on(enum wait_kind wait)
{
    switch (wait) {
    case WAIT_storage:
        return "A file system does not answer. Tell the cluster's staff which folder and node it "
               "was.";
    case WAIT_socket:
        return "A peer does not answer. Check whether it is still alive, and give the call a "
               "timeout.";
    case WAIT_full_pipe:
        return "Nothing reads the pipe. Read a child's output before you wait for it, as Python's "
               "communicate() does.";
    case WAIT_messages:
        return "Every rank waits for another. Check that all ranks reach the same collective "
               "calls, "
               "and that each receive has its send.";
    case WAIT_file_lock:
        return "Another process holds the lock. lslocks shows which one.";
    default:
        return "This looks like a deadlock, or a wait for a worker that has died. While it hangs, "
               "gdb -p, py-spy dump or jstack shows the lines. Take locks in one order, and give "
               "waits a timeout.";
    }
}

/* A node that waits while another works is a matter of balance, so all must stand still. */
bool rule_stalled(const struct judged_job *job, const struct job_part *part, struct finding *out)
{
    struct standstill shortest = {.from_s = NAN};
    EACH (each, job->parts) {
        struct standstill own;
        if (!has_hung(job, *each, &own))
            return false;
        double offset_s = (*each)->usage.total.start_time - job->start_time;
        if (part && own.from_s + offset_s <= out->from_s)
            continue;
        part = *each;
        shortest = own;
        out->from_s = to_microseconds(own.from_s + offset_s);
    }
    if (!part || job->lacks_nodes)
        return false;
    *ARRAY_ADD(out->parts) = part;
    out->strength = shortest.still_s;
    buffer_printf(&out->evidence, "Nothing made progress for the last %s",
                  humanize_duration(round(out->to_s - out->from_s)).text);
    if (job->parts.count > 1)
        buffer_printf(&out->evidence, ", on any node. The last to stop was %s", part->node);
    buffer_printf(&out->evidence, ".");
    enum wait_kind wait = name_waits(part, shortest.still_s, &out->evidence);
    buffer_printf(&out->advice, "%s More time or more cores will not help.", advise_on(wait));
    return true;
}
