# The panels of a report's "All nodes": a line for each node. The format is that of plots.yaml.
default_subsets: [nodes]

subsets:
  nodes:
    cpu_cores: {type: multi_series, prefix: cpu_cores_, title: CPU cores in use on each node}
    memory: {type: multi_series, prefix: memory_, title: Memory on each node}
    gpu_util: {type: multi_series, prefix: gpu_util_avg_, title: GPU utilisation on each node, ylim: [0, 100]}
    io_read: {type: multi_series, prefix: io_read_, title: Disk reads on each node}
    io_write: {type: multi_series, prefix: io_write_, title: Disk writes on each node}
