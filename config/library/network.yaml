# A sum leaves out loopback, bonds and bridges, which repeat other traffic. Lines by `device` show all.
shared:
  - &percent {unit: "%", scale: 100, ylim: [0, 100]}
  - &no_loopback {where: {device: {not: lo}}}
  - &each_port {by: [device, port]}

subsets:
  System / Network:
    network_bandwidth:
      <<: *no_loopback
      type: composite_series
      title: Network Bandwidth
      unit: bytes/s
      series:
        - {label: Received, metric: "node_network_receive_bytes_total:rate"}
        - {label: Sent, metric: "node_network_transmit_bytes_total:rate"}
        - {label: InfiniBand received, metric: "node_infiniband_port_data_received_bytes_total:rate"}
        - {label: InfiniBand sent, metric: "node_infiniband_port_data_transmitted_bytes_total:rate"}
      description: >
        Traffic of the network cards, without loopback, bonds and bridges. RDMA bypasses the kernel and
        shows only in the InfiniBand lines. IP over InfiniBand is in both, so do not add them.
    network_interfaces:
      <<: *no_loopback
      type: composite_series
      title: Traffic of Each Interface
      unit: bytes/s
      by: device
      series:
        - {label: Received, metric: "node_network_receive_bytes_total:rate"}
        - {label: Sent, metric: "node_network_transmit_bytes_total:rate"}
      description: >
        Bonds and bridges appear beside their cards, so do not add the lines. It shows jobs that talk
        over the slow management network by mistake.
    network_loopback:
      type: single_series
      title: Loopback Traffic
      unit: bytes/s
      label: Within the node
      metric: node_network_receive_bytes_total:rate
      where: {device: lo}
      keep_stacked: true
      description: >
        Sockets between programs on this node. Much of it in a parallel job means that ranks use TCP
        where shared memory would be faster.
    network_packets:
      <<: *no_loopback
      type: composite_series
      title: Network Packets
      unit: packets/s
      series:
        - {label: Received, metric: "node_network_receive_packets_total:rate"}
        - {label: Sent, metric: "node_network_transmit_packets_total:rate"}
      description: >
        Packets sent and received. The kernel's work grows with their number, so small packets can
        exhaust a core long before the link is full.
    network_packet_size:
      <<: *no_loopback
      type: composite_series
      title: Network Packet Size
      unit: bytes
      series:
        - label: Received
          metric: node_network_receive_bytes_total:rate
          over: node_network_receive_packets_total:rate
        - label: Sent
          metric: node_network_transmit_bytes_total:rate
          over: node_network_transmit_packets_total:rate
      description: >
        Mean size of a packet. Bulk transfers come near the MTU; one stuck at 1500 on a network with jumbo
        frames has a hop without them.
    network_errors:
      <<: *no_loopback
      type: multi_series
      title: Network Errors
      unit: packets/s
      metric: ["node_network_receive_errs_total:rate", "node_network_transmit_errs_total:rate"]
      by: device
      description: >
        Packets that were damaged or could not be sent. Any steady rate points to a cable, a transceiver
        or a switch port.
    network_drops:
      <<: *no_loopback
      type: composite_series
      title: Network Drops
      unit: packets/s
      by: device
      series:
        - {label: Received, metric: "node_network_receive_drop_total:rate"}
        - {label: Sent, metric: "node_network_transmit_drop_total:rate"}
      description: >
        Intact packets that the node threw away. A trickle comes from unknown protocols. Drops that rise
        with the traffic mean that the ring buffers are too small.
    network_multicast:
      <<: *no_loopback
      type: multi_series
      title: Multicast Received
      unit: packets/s
      metric: node_network_receive_multicast_total:rate
      by: device
      description: >
        Multicast packets received. A surge on all nodes at once is a loop or a storm in the network,
        and is not caused by the jobs.
    network_speed:
      <<: *no_loopback
      type: multi_series
      title: Link Speed
      unit: bytes/s
      metric: node_network_speed_bytes
      by: device
      across: min
      description: >
        The speed that each link has negotiated, which is the ceiling of its traffic. A bad cable can
        bring it down a step without any error.
    network_link_changes:
      <<: *no_loopback
      type: multi_series
      title: Link Flaps
      unit: changes/min
      metric: node_network_carrier_changes_total:rate
      by: device
      scale: 60
      description: >
        How often each link went down or came up. A flap stalls connections for seconds, and can end a
        parallel job.

  System / TCP and UDP:
    tcp_connections:
      type: single_series
      title: TCP Connections
      unit: connections
      label: Established
      metric: node_netstat_Tcp_CurrEstab
      description: >
        Open connections. A count that only grows is a program that does not close them.
    tcp_opens:
      type: composite_series
      title: New TCP Connections
      unit: connections/s
      series:
        - {label: Outgoing, metric: "node_netstat_Tcp_ActiveOpens:rate"}
        - {label: Incoming, metric: "node_netstat_Tcp_PassiveOpens:rate"}
      description: >
        New TCP connections. Hundreds a second from a data loader mean that it opens one for each
        object, and a connection pool would save the handshakes.
    tcp_retransmits:
      type: single_series
      title: TCP Segments Sent Again
      unit: "%"
      label: Sent again
      metric: node_netstat_Tcp_RetransSegs:rate
      over: node_netstat_Tcp_OutSegs:rate
      scale: 100
      description: >
        A measure of packet loss. Within a cluster, even 0.1% costs much of a connection's speed.
    tcp_failures:
      type: composite_series
      title: TCP Failures
      unit: 1/s
      series:
        - {label: Timeouts, metric: "node_netstat_TcpExt_TCPTimeouts:rate"}
        - {label: Resets sent, metric: "node_netstat_Tcp_OutRsts:rate"}
        - {label: Bad segments, metric: "node_netstat_Tcp_InErrs:rate"}
      description: >
        A timeout stalls its connection for 200 ms or more. Resets mostly answer clients that call a port
        where nothing listens.
    tcp_listen_drops:
      type: composite_series
      title: TCP Connections Turned Away
      unit: connections/s
      series:
        - {label: For any reason, metric: "node_netstat_TcpExt_ListenDrops:rate"}
        - {label: Queue full, metric: "node_netstat_TcpExt_ListenOverflows:rate"}
      description: >
        Connections that were dropped because a server on this node accepted them too slowly, as when
        all ranks call rank 0 at once. Raise the server's backlog and net.core.somaxconn.
    sockets:
      type: composite_series
      title: Sockets
      unit: sockets
      series:
        - {label: TCP, metric: [node_sockstat_TCP_inuse, node_sockstat_TCP6_inuse]}
        - {label: TCP in TIME_WAIT, metric: node_sockstat_TCP_tw}
        - {label: TCP orphans, metric: node_sockstat_TCP_orphan}
        - {label: UDP, metric: [node_sockstat_UDP_inuse, node_sockstat_UDP6_inuse]}
      description: >
        Tens of thousands in TIME_WAIT can use up the local ports, and new connections then fail.
    socket_memory:
      type: composite_series
      title: Socket Buffers
      unit: bytes
      stack: true
      series:
        - {label: TCP, metric: node_sockstat_TCP_mem_bytes}
        - {label: UDP, metric: node_sockstat_UDP_mem_bytes}
      description: >
        Memory of data that waits in sockets. It grows when receivers read more slowly than senders write.
    udp_datagrams:
      type: composite_series
      title: UDP Datagrams
      unit: datagrams/s
      series:
        - label: Received
          metric: ["node_netstat_Udp_InDatagrams:rate", "node_netstat_Udp6_InDatagrams:rate"]
        - label: Sent
          metric: ["node_netstat_Udp_OutDatagrams:rate", "node_netstat_Udp6_OutDatagrams:rate"]
        - label: Lost on arrival
          metric: ["node_netstat_Udp_InErrors:rate", "node_netstat_Udp6_InErrors:rate"]
      description: >
        UDP traffic, which is mostly name look-ups, logs and tunnels. Losses mostly mean that a
        receiver's buffer was full.

  System / InfiniBand:
    infiniband_traffic:
      <<: *each_port
      type: composite_series
      title: InfiniBand Traffic of Each Port
      unit: bytes/s
      series:
        - {label: Received, metric: "node_infiniband_port_data_received_bytes_total:rate"}
        - {label: Sent, metric: "node_infiniband_port_data_transmitted_bytes_total:rate"}
      description: >
        Traffic of each InfiniBand port, including RDMA and RoCE. On a node with several adapters, a job
        that uses only one leaves most of the bandwidth unused.
    infiniband_utilization:
      <<: [*each_port, *percent]
      type: composite_series
      title: InfiniBand Link Utilization
      over: node_infiniband_rate_bytes_per_second
      series:
        - {label: Received, metric: "node_infiniband_port_data_received_bytes_total:rate"}
        - {label: Sent, metric: "node_infiniband_port_data_transmitted_bytes_total:rate"}
      description: >
        Traffic as a share of the link's speed. Collectives come in bursts, so the link can be the limit
        at a mean well under 100%.
    infiniband_packets:
      type: composite_series
      title: InfiniBand Packets
      unit: packets/s
      series:
        - {label: Received, metric: "node_infiniband_port_packets_received_total:rate"}
        - {label: Sent, metric: "node_infiniband_port_packets_transmitted_total:rate"}
      description: >
        Many packets with little traffic are small messages, which are bound by latency; sending fewer and
        larger ones helps.
    infiniband_congestion:
      <<: *each_port
      type: multi_series
      title: InfiniBand Congestion
      unit: ticks/s
      metric: node_infiniband_port_transmit_wait_total:rate
      description: >
        Time in which a port had data but no credit to send it, in ticks. The length of a tick depends
        on the hardware, so compare ports with each other, and watch for rises.
    infiniband_errors:
      <<: *each_port
      type: composite_series
      title: InfiniBand Errors
      unit: errors/min
      scale: 60
      series:
        - {label: Bad packets, metric: "node_infiniband_port_errors_received_total:rate"}
        - {label: Symbols, metric: "node_infiniband_symbol_error_total:rate"}
        - {label: Discarded, metric: "node_infiniband_port_discards_transmitted_total:rate"}
      description: >
        Bad packets and symbols point to a cable. Discards mean that the port was down, or congested for
        long.
    infiniband_link_events:
      <<: *each_port
      type: composite_series
      title: InfiniBand Link Failures
      unit: events/min
      scale: 60
      series:
        - {label: Went down, metric: "node_infiniband_link_downed_total:rate"}
        - {label: Recovered, metric: "node_infiniband_link_error_recovery_total:rate"}
      description: >
        How often each link went down, or recovered from errors. A link that goes down usually ends the
        jobs that use it. Recoveries are an early warning of that.
    infiniband_rate:
      <<: *each_port
      type: multi_series
      title: InfiniBand Link Speed
      unit: bytes/s
      metric: node_infiniband_rate_bytes_per_second
      across: min
      description: >
        A port that is slower than its peers has come up with fewer lanes, and slows every collective that
        it takes part in.
    infiniband_state:
      <<: *each_port
      type: multi_series
      title: InfiniBand Port State
      unit: state
      metric: node_infiniband_state_id
      across: min
      ylim: [0, 5]
      description: >
        The state of each port: 4 is active and 1 is down. At 2 the cable is fine, but no subnet manager
        has set the port up.
