/* The ports of InfiniBand, Omni-Path and RoCE adapters. Their RDMA traffic is in no other count. */
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "collect/node/value_files.h"

#define ADAPTERS "/sys/class/infiniband"

/* Data is counted in words of four bytes, as is the catalogue's step. */
static const struct {
    const char *name;
    enum metric_id metric;
} port_files[] = {
    {"state", METRIC_IB_STATE},
    {"phys_state", METRIC_IB_PHYSICAL_STATE},
    {"counters/port_rcv_data", METRIC_IB_RECEIVED_BYTES},
    {"counters/port_xmit_data", METRIC_IB_TRANSMITTED_BYTES},
    {"counters_ext/port_rcv_data_64", METRIC_IB_LEGACY_RECEIVED_BYTES},
    {"counters_ext/port_xmit_data_64", METRIC_IB_LEGACY_TRANSMITTED_BYTES},
    {"counters/port_rcv_packets", METRIC_IB_RECEIVED_PACKETS},
    {"counters/port_xmit_packets", METRIC_IB_TRANSMITTED_PACKETS},
    {"counters/multicast_rcv_packets", METRIC_IB_MULTICAST_RECEIVED},
    {"counters/multicast_xmit_packets", METRIC_IB_MULTICAST_TRANSMITTED},
    {"counters/port_xmit_wait", METRIC_IB_TRANSMIT_WAIT},
    {"counters/port_rcv_errors", METRIC_IB_RECEIVE_ERRORS},
    {"counters/port_rcv_discards", METRIC_IB_RECEIVE_DISCARDS},
    {"counters/port_xmit_discards", METRIC_IB_TRANSMIT_DISCARDS},
    {"counters/symbol_error", METRIC_IB_SYMBOL_ERRORS},
    {"counters/link_downed", METRIC_IB_LINK_DOWNED},
    {"counters/link_error_recovery", METRIC_IB_LINK_RECOVERIES},
};

static void add_port(struct value_files *files, const char *port, const char *const *labels)
{
    for (size_t i = 0; i < COUNT_OF(port_files); i++)
        value_files_add(files, port_files[i].metric, labels, port, port_files[i].name);
    char *rate = file_read_line("%s/rate", port); /* "2.5 Gb/sec (1X SDR)" */
    double bytes_per_second = rate ? strtod(rate, NULL) * 1e9 / 8 : 0;
    if (bytes_per_second > 0 && isfinite(bytes_per_second))
        value_files_add_fixed(files, METRIC_IB_RATE, labels,
                              llround(bytes_per_second / metric_catalogue[METRIC_IB_RATE].scale));
    free(rate);
}

static void add_description(struct value_files *files, const char *adapter, const char *name)
{
    char *board = file_read_line("%s/board_id", adapter);
    char *firmware = file_read_line("%s/fw_ver", adapter);
    char *type = file_read_line("%s/hca_type", adapter);
    value_files_add_fixed(files, METRIC_IB_INFO,
                          LABELS("board_id", board ? board : "", "device", name, "firmware_version",
                                 firmware ? firmware : "", "hca_type", type ? type : ""),
                          1);
    free(board);
    free(firmware);
    free(type);
}

static void find_ports(struct value_files *files, const char *root)
{
    string_list adapters = file_list_paths("*", "%s" ADAPTERS, root);
    EACH (adapter, adapters) {
        string_list ports = file_list_paths("[0-9]*", "%s/ports", *adapter);
        add_description(files, *adapter, basename(*adapter));
        EACH (port, ports)
            add_port(files, *port, LABELS("device", basename(*adapter), "port", basename(*port)));
        string_list_free(&ports);
    }
    string_list_free(&adapters);
}

static bool sample_infiniband(void *state, struct tick *tick, struct error *why)
{
    return value_files_sample(state, find_ports, tick) ||
           error_coded(why, REASON_NO_HARDWARE, ADAPTERS " lists no adapter");
}

const struct collector infiniband_collector = {
    .name = "infiniband",
    .about = "traffic and errors of InfiniBand ports",
    .headline_metrics = METRICS(METRIC_IB_RECEIVED_BYTES),
    .may_block = true, /* each counter is read from the adapter's firmware */
    .state_bytes = sizeof(struct value_files),
    .sample = sample_infiniband,
    .close = value_files_close,
};
