# A sum leaves out devices that repeat the traffic of others. Lines by `device` show them all.
shared:
  - &percent {unit: "%", scale: 100, ylim: [0, 100]}
  - &each_mount {type: multi_series, by: mountpoint}

subsets:
  System / File systems:
    filesystem_fullness:
      <<: [*each_mount, *percent]
      title: File System Fullness
      metric: &used [node_filesystem_size_bytes, {name: node_filesystem_free_bytes, weight: -1}]
      over:
        - node_filesystem_size_bytes
        - {name: node_filesystem_free_bytes, weight: -1}
        - node_filesystem_avail_bytes
      description: >
        How full each file system is, as df reports it. At 100%, ordinary users can write no more,
        though root may have a reserve.
    filesystem_available:
      <<: *each_mount
      title: File System Space Left
      unit: bytes
      metric: node_filesystem_avail_bytes
      across: min
      description: >
        What ordinary users may still write, quotas aside. Follow a falling line to see when it will run
        out.
    filesystem_used:
      <<: *each_mount
      title: File System Space Used
      unit: bytes
      metric: *used
      description: >
        Space in use on each file system. Steps show checkpoints and staged data. If scratch space does
        not fall back after a job, the job did not clean up.
    filesystem_inodes:
      <<: [*each_mount, *percent]
      title: Inodes in Use
      metric: node_filesystem_files
      minus: node_filesystem_files_free
      over: node_filesystem_files
      description: >
        Share of each file system's inodes that is in use. At 100%, no file can be created, however much
        space is left. Unpacked data sets and Python environments are the usual cause.
    filesystem_errors:
      <<: [*each_mount, *percent]
      title: File Systems Not Answering
      metric: node_filesystem_device_error
      across: max
      description: >
        Share of time in which a mount failed or hung. Programs that touch it then hang too.
    filesystem_read_only:
      <<: [*each_mount, *percent]
      title: File Systems Mounted Read-Only
      metric: node_filesystem_readonly
      across: max
      description: >
        Share of time in which a mount was read-only. A jump to 100% is the kernel protecting it after
        errors on its disk.

  System / Disks:
    storage_bandwidth:
      type: composite_series
      title: Storage Bandwidth
      unit: bytes/s
      series:
        - {label: Read, metric: "node_disk_read_bytes_total:rate"}
        - {label: Written, metric: "node_disk_written_bytes_total:rate"}
        - {label: NFS read, metric: "node_mountstats_nfs_total_read_bytes_total:rate"}
        - {label: NFS written, metric: "node_mountstats_nfs_total_write_bytes_total:rate"}
        - {label: Lustre read, metric: "node_lustre_read_bytes_total:rate"}
        - {label: Lustre written, metric: "node_lustre_write_bytes_total:rate"}
      description: >
        Traffic of the local disks, each byte once whatever RAID or LVM lies above, and of NFS and Lustre
        where they are mounted. If GPUs dip when it peaks, they wait for data or a checkpoint.
    disk_traffic:
      type: composite_series
      title: Traffic of Each Disk
      unit: bytes/s
      by: device
      series:
        - {label: Read, metric: "node_disk_read_bytes_total:rate"}
        - {label: Written, metric: "node_disk_written_bytes_total:rate"}
      description: >
        RAID and LVM devices appear beside the disks below them, so do not add the lines. The disks of
        one array should be level.
    disk_requests:
      type: composite_series
      title: Disk Requests
      unit: requests/s
      series:
        - {label: Reads, metric: "node_disk_reads_completed_total:rate"}
        - {label: Writes, metric: "node_disk_writes_completed_total:rate"}
      description: >
        IOPS of all local disks. A spinning disk manages about 200 scattered requests a second, an NVMe
        drive hundreds of thousands.
    disk_busy:
      <<: *percent
      type: multi_series
      title: Disk Busy Time
      metric: node_disk_io_time_seconds_total:rate
      by: device
      across: mean
      description: >
        Share of time with a request in flight. At 100% a spinning disk is saturated; an SSD or an array
        may take more, so look at its latency too.
    disk_latency:
      type: composite_series
      title: Disk Latency
      unit: ms
      by: device
      scale: 1000
      series:
        - label: Read
          metric: node_disk_read_time_seconds_total:rate
          over: node_disk_reads_completed_total:rate
        - label: Write
          metric: node_disk_write_time_seconds_total:rate
          over: node_disk_writes_completed_total:rate
      description: >
        Mean time of a request, queueing included. Expect under 1 ms of NVMe and about 10 of a spinning
        disk. A rise at the same traffic is a sign of a failing drive.
    disk_queue:
      type: multi_series
      title: Disk Queue Length
      unit: requests
      metric: node_disk_io_time_weighted_seconds_total:rate
      by: device
      description: >
        Mean number of requests in flight. An NVMe drive needs dozens to reach its full speed, so if
        this is near 1, more loader workers would read faster.
    disk_request_size:
      type: composite_series
      title: Disk Request Size
      unit: bytes
      series:
        - label: Read
          metric: node_disk_read_bytes_total:rate
          over: node_disk_reads_completed_total:rate
        - label: Write
          metric: node_disk_written_bytes_total:rate
          over: node_disk_writes_completed_total:rate
      description: >
        Mean size of a request. Near 4 KiB access is scattered, and packing small files into archives
        helps; hundreds of KiB mean streaming.
    disk_merges:
      <<: *percent
      type: composite_series
      title: Disk Requests Merged
      series:
        - label: Reads
          metric: node_disk_reads_merged_total:rate
          over: ["node_disk_reads_merged_total:rate", "node_disk_reads_completed_total:rate"]
        - label: Writes
          metric: node_disk_writes_merged_total:rate
          over: ["node_disk_writes_merged_total:rate", "node_disk_writes_completed_total:rate"]
      description: >
        Share of requests that the kernel joined to a neighbour. A high share means sequential access in
        small pieces.
    disk_flushes:
      type: multi_series
      title: Disk Flushes
      unit: requests/s
      metric: node_disk_flush_requests_total:rate
      by: device
      description: >
        How often a disk had to empty its cache, as fsync makes it. A program that syncs after each
        record shows here.
    disk_discards:
      type: multi_series
      title: Disk Space Trimmed
      unit: bytes/s
      metric: node_disk_discarded_sectors_total:rate
      by: device
      scale: 512
      description: >
        Space given back to an SSD. A burst, as from a weekly fstrim, can delay other requests.

  System / NFS:
    nfs_traffic:
      type: composite_series
      title: NFS Traffic of Each Export
      unit: bytes/s
      by: export
      series:
        - {label: Read, metric: "node_mountstats_nfs_total_read_bytes_total:rate"}
        - {label: Written, metric: "node_mountstats_nfs_total_write_bytes_total:rate"}
      description: >
        Data that crossed the network to and from each server. Heavy traffic to the home directories is a
        job that should use scratch space.
    nfs_cache:
      type: composite_series
      title: NFS Reads and the Cache
      unit: bytes/s
      series:
        - label: By programs
          metric:
            - node_mountstats_nfs_read_bytes_total:rate
            - node_mountstats_nfs_direct_read_bytes_total:rate
        - {label: From the servers, metric: "node_mountstats_nfs_total_read_bytes_total:rate"}
      description: >
        What programs read from NFS, and what was fetched from the servers. If programs read more, the
        difference came from the page cache. If more was fetched, files are mapped into memory, or
        read-ahead is wasted.
    nfs_calls:
      type: single_series
      title: NFS Calls
      unit: calls/s
      label: Calls
      metric: node_nfs_rpcs_total:rate
      description: >
        The load that this node puts on NFS servers. Many calls with little traffic are work on
        metadata.
    nfs_methods:
      type: multi_series
      title: NFS Calls by Method
      unit: calls/s
      metric: node_nfs_requests_total:rate
      where:
        method: [Read, Write, Commit, GetAttr, Getattr, Lookup, Access, Open, Create, Remove, ReadDir, ReadDirPlus]
      by: method
      stack: true
      description: >
        The common methods. Storms of Lookup, Access and GetAttr come from Python's imports and from
        walking directories.
    nfs_retransmissions:
      type: single_series
      title: NFS Calls Sent Again
      unit: "%"
      label: Sent again
      metric: node_nfs_rpc_retransmissions_total:rate
      over: node_nfs_rpcs_total:rate
      scale: 100
      description: >
        Calls that got no answer in time. It should be 0; otherwise a server is overloaded, or the
        network loses packets.

  System / Lustre:
    lustre_traffic:
      type: composite_series
      title: Lustre Traffic
      unit: bytes/s
      by: filesystem
      series:
        - {label: Read, metric: "node_lustre_read_bytes_total:rate"}
        - {label: Written, metric: "node_lustre_write_bytes_total:rate"}
      description: >
        This node's traffic with each file system. A low plateau on one large file suggests striping it
        over more targets.
    lustre_operations:
      type: multi_series
      title: Lustre Operations by Kind
      unit: operations/s
      metric: node_lustre_operations_total:rate
      by: operation
      stack: true
      description: >
        What programs ask of Lustre. It is built for large reads and writes, and slow at all else.
    lustre_metadata:
      type: multi_series
      title: Lustre Metadata Load
      unit: operations/s
      metric: node_lustre_operations_total:rate
      where:
        operation: [open, close, getattr, setattr, create, mknod, unlink, mkdir, rmdir, rename, readdir, statfs]
      by: filesystem
      description: >
        Operations that may need a metadata server, which the whole cluster shares. Thousands a second
        from one node slow everyone.
    lustre_bytes_per_open:
      type: multi_series
      title: Lustre Traffic per Opened File
      unit: bytes
      metric: ["node_lustre_read_bytes_total:rate", "node_lustre_write_bytes_total:rate"]
      over: {name: "node_lustre_operations_total:rate", where: {operation: open}}
      by: filesystem
      description: >
        Bytes moved for each open. Under a MiB, a job works on small files, and would gain from an
        archive or from local scratch space.

  System / ZFS:
    zfs_arc_size:
      type: composite_series
      title: ZFS Cache Size
      unit: bytes
      series:
        - {label: Size, metric: node_zfs_arc_size}
        - {label: Target, metric: node_zfs_arc_c}
        - {label: Limit, metric: node_zfs_arc_c_max, color: "#d55e00"}
      description: >
        The size of ZFS's cache, the ARC, which Linux counts as memory in use. A falling target means
        that the ARC is giving memory back to programs.
    zfs_arc_hit_ratio:
      <<: *percent
      type: composite_series
      title: ZFS Cache Hit Ratio
      series:
        - label: All
          metric: node_zfs_arc_hits:rate
          over: ["node_zfs_arc_hits:rate", "node_zfs_arc_misses:rate"]
        - label: Data asked for
          metric: node_zfs_arc_demand_data_hits:rate
          over: ["node_zfs_arc_demand_data_hits:rate", "node_zfs_arc_demand_data_misses:rate"]
        - label: Metadata asked for
          metric: node_zfs_arc_demand_metadata_hits:rate
          over: ["node_zfs_arc_demand_metadata_hits:rate", "node_zfs_arc_demand_metadata_misses:rate"]
      description: >
        Share of reads that the ARC served. Only misses of data that a program asked for make it wait.
        Misses of prefetched data do not.
    zfs_arc_requests:
      type: composite_series
      title: ZFS Cache Requests
      unit: requests/s
      stack: true
      series:
        - {label: Hits, metric: "node_zfs_arc_hits:rate"}
        - {label: Misses, metric: "node_zfs_arc_misses:rate"}
      description: >
        The hits and misses behind the ARC's hit ratio. A poor ratio matters only when there are many
        misses.
    zfs_arc_contents:
      type: composite_series
      title: ZFS Cache Contents
      unit: bytes
      stack: true
      series:
        - {label: Data, metric: node_zfs_arc_data_size}
        - {label: Metadata, metric: node_zfs_arc_metadata_size}
        - {label: Headers, metric: [node_zfs_arc_hdr_size, node_zfs_arc_l2_hdr_size]}
      description: >
        What the ARC holds. Metadata crowds out data where there are many small files. If headers take
        much of it, the cache device may be too large.
    zfs_arc_ghost_hits:
      type: composite_series
      title: ZFS Reads of Evicted Data
      unit: requests/s
      stack: true
      series:
        - {label: Recently used, metric: "node_zfs_arc_mru_ghost_hits:rate"}
        - {label: Often used, metric: "node_zfs_arc_mfu_ghost_hits:rate"}
      description: >
        Misses of blocks that the ARC had only just dropped. A larger one would have served them.
    zfs_l2arc_hit_ratio:
      <<: *percent
      type: single_series
      title: ZFS Cache Device Hit Ratio
      label: Hits
      metric: node_zfs_arc_l2_hits:rate
      over: ["node_zfs_arc_l2_hits:rate", "node_zfs_arc_l2_misses:rate"]
      description: >
        Share of the ARC's misses that the L2ARC served. If it stays low after the L2ARC has filled, the
        device is not worth the memory that it takes.
    zfs_l2arc_traffic:
      type: composite_series
      title: ZFS Cache Device Traffic
      unit: bytes/s
      series:
        - {label: Read, metric: "node_zfs_arc_l2_read_bytes:rate"}
        - {label: Written, metric: "node_zfs_arc_l2_write_bytes:rate"}
      description: >
        An L2ARC that is written far more than it is read only wears out its SSD.
