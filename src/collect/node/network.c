/* The traffic of the node's network interfaces, from /proc/net/dev. */
#include "collect/node/network.h"

#include <string.h>

#include "base/file.h"
#include "collect/node/device_table.h"

static const struct device_column columns[] = {
    {0, METRIC_NET_RECEIVE_BYTES, true},       {1, METRIC_NET_RECEIVE_PACKETS, true},
    {2, METRIC_NET_RECEIVE_ERRORS, false},     {3, METRIC_NET_RECEIVE_DROPS, false},
    {4, METRIC_NET_RECEIVE_FIFO, false},       {5, METRIC_NET_RECEIVE_FRAME, false},
    {6, METRIC_NET_RECEIVE_COMPRESSED, false}, {7, METRIC_NET_RECEIVE_MULTICAST, false},
    {8, METRIC_NET_TRANSMIT_BYTES, true},      {9, METRIC_NET_TRANSMIT_PACKETS, true},
    {10, METRIC_NET_TRANSMIT_ERRORS, false},   {11, METRIC_NET_TRANSMIT_DROPS, false},
    {12, METRIC_NET_TRANSMIT_FIFO, false},     {13, METRIC_NET_TRANSMIT_COLLISIONS, false},
    {14, METRIC_NET_TRANSMIT_CARRIER, false},  {15, METRIC_NET_TRANSMIT_COMPRESSED, false},
};

struct node_network {
    struct device_table table;
    const char *root;
    bool has_hardware;
};

struct text network_take_name(struct text *line)
{
    struct text name = {0};
    if (memchr(line->start, ':', line->length))
        text_split(line, ':', &name);
    return text_word(&name);
}

static bool is_hardware(const char *root, struct text name)
{
    return name.length &&
           file_exists("%s/sys/class/net/%.*s/device", root, (int)name.length, name.start);
}

/* Bonds, bridges and tunnels repeat the traffic of the cards. A container has only those. */
static enum device_role role_of(const void *context, const char *name)
{
    const struct node_network *network = context;
    if (strcmp(name, "lo") == 0)
        return DEVICE_STACKED;
    bool counted = !network->has_hardware || is_hardware(network->root, text_of(name));
    return counted ? DEVICE_COUNTED : network->table.in_detail ? DEVICE_STACKED : DEVICE_IGNORED;
}

static void *open_network(const struct collect_env *env, struct snapshot *out, struct error *why)
{
    (void)out;
    struct node_network *network = alloc_zeroed(1, sizeof *network);
    network->root = env->root;
    network->table = (struct device_table){.path = "/proc/net/dev",
                                           .columns = columns,
                                           .column_count = COUNT_OF(columns),
                                           .in_detail = collect_wants_detail(env, "network"),
                                           .take_name = network_take_name,
                                           .role_of = role_of,
                                           .context = network};
    if (!device_table_open(&network->table, env->root, why)) {
        free(network);
        return NULL;
    }
    struct buffer content = {0};
    file_reread_table(network->table.fd, &content);
    struct text lines = buffer_text(&content);
    for (struct text line; !network->has_hardware && text_split(&lines, '\n', &line);)
        network->has_hardware = is_hardware(env->root, network_take_name(&line));
    buffer_free(&content);
    return network;
}

const struct collector node_network_collector = {
    .name = "network",
    .about = "traffic and errors of network interfaces",
    .headline_metrics = METRICS(METRIC_NET_RECEIVE_BYTES, METRIC_NET_TRANSMIT_BYTES),
    .open = open_network,
    .sample = device_table_sample,
    .close = device_table_close,
};
