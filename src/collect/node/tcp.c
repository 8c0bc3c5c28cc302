/* Counts of TCP, UDP and IP, and of their sockets. */
#include <stdio.h>
#include <unistd.h>

#include "collect/collector.h"

static const char *const states[] = {"CurrEstab", "Forwarding", NULL};
static const char *const events[] = {"ActiveOpens",    "InDatagrams",      "InErrors",
                                     "InErrs",         "InMsgs",           "InOctets",
                                     "InSegs",         "ListenDrops",      "ListenOverflows",
                                     "NoPorts",        "OutDatagrams",     "OutMsgs",
                                     "OutOctets",      "OutRsts",          "OutSegs",
                                     "PassiveOpens",   "RcvbufErrors",     "RetransSegs",
                                     "SndbufErrors",   "SyncookiesFailed", "SyncookiesRecv",
                                     "SyncookiesSent", "TCPOFOQueue",      "TCPRcvQDrop",
                                     "TCPSynRetrans",  "TCPTimeouts",      NULL};

static void put(struct snapshot *out, enum metric_id family, struct text protocol,
                const char *joint, struct text field, int64_t value)
{
    char member[128];
    snprintf(member, sizeof member, "%.*s%s%.*s", (int)protocol.length, protocol.start, joint,
             (int)field.length, field.start);
    snapshot_put_member(out, family, text_of(member), NULL, value);
}

static void put_if_wanted(struct snapshot *out, struct text protocol, const char *joint,
                          struct text field, int64_t value)
{
    if (text_is_among(field, events))
        put(out, METRIC_NETSTAT_EVENTS, protocol, joint, field, value);
    else if (text_is_among(field, states))
        put(out, METRIC_NETSTAT_STATE, protocol, joint, field, value);
}

/* "Tcp: InSegs OutSegs", then "Tcp: 12 34". */
static void put_line_pairs(struct text lines, struct snapshot *out)
{
    struct text fields, values, protocol;
    while (text_split(&lines, '\n', &fields) && text_split(&lines, '\n', &values) &&
           text_split(&fields, ':', &protocol)) {
        text_skip_words(&values, 1);
        for (int64_t value; text_integer(&values, &value);)
            put_if_wanted(out, protocol, "_", text_word(&fields), value);
    }
}

/* "Udp6InErrors 12" */
static void put_version_6(struct text lines, struct snapshot *out)
{
    for (struct text line; text_split(&lines, '\n', &line);) {
        struct text field = text_word(&line), protocol;
        int64_t value;
        if (text_split(&field, '6', &protocol) && text_integer(&line, &value))
            put_if_wanted(out, protocol, "6_", field, value);
    }
}

/* "TCP: inuse 4 orphan 0 mem 1" */
static void put_sockets(struct text lines, struct snapshot *out)
{
    for (struct text line, protocol;
         text_split(&lines, '\n', &line) && text_split(&line, ':', &protocol);) {
        int64_t value;
        for (struct text field; (field = text_word(&line)).length && text_integer(&line, &value);) {
            put(out, METRIC_SOCKSTAT, protocol, "_", field, value);
            if (text_equals(field, "mem"))
                put(out, METRIC_SOCKSTAT_BYTES, protocol, "_", field,
                    (int64_t)((uint64_t)value * (uint64_t)sysconf(_SC_PAGESIZE)));
        }
    }
}

static bool sample_tcp(void *state, struct tick *tick, struct error *why)
{
    (void)state;
    static const struct {
        const char *path;
        void (*put_all)(struct text lines, struct snapshot *out);
    } files[] = {
        {"/proc/net/snmp", put_line_pairs},   {"/proc/net/netstat", put_line_pairs},
        {"/proc/net/snmp6", put_version_6},   {"/proc/net/sockstat", put_sockets},
        {"/proc/net/sockstat6", put_sockets},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (collect_read(tick, files[i].path, NULL, why))
            files[i].put_all(buffer_text(&tick->scratch), tick->out);
        else if (i == 0)
            return false;
    }
    return true;
}

const struct collector tcp_collector = {
    .name = "tcp",
    .about = "TCP and UDP traffic, errors and sockets",
    .headline_metrics = METRICS(METRIC_NETSTAT_EVENTS),
    .sample = sample_tcp,
};
