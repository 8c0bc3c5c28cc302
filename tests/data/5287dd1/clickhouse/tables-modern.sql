CREATE TABLE properties
(
    `name` String,
    `value` String,
    `revision` UInt64
)
ENGINE = ReplacingMergeTree(revision)
ORDER BY name
SETTINGS index_granularity = 8192;
CREATE TABLE samples
(
    `metric` LowCardinality(String) CODEC(ZSTD(1)),
    `host` LowCardinality(String) CODEC(ZSTD(1)),
    `labels` LowCardinality(String) CODEC(ZSTD(1)),
    `job` LowCardinality(String) CODEC(ZSTD(1)),
    `stacked` UInt8 CODEC(ZSTD(1)),
    `ts` DateTime CODEC(Delta(4), ZSTD(1)),
    `value` Float64 CODEC(ZSTD(1)),
    `duration` Float64 CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMMDD(ts, 'UTC')
ORDER BY (metric, host, labels, ts)
TTL toStartOfDay(ts, 'UTC') + toIntervalDay(10001)
SETTINGS ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1, index_granularity = 8192;
CREATE TABLE rollups
(
    `metric` LowCardinality(String) CODEC(ZSTD(1)),
    `host` LowCardinality(String) CODEC(ZSTD(1)),
    `labels` LowCardinality(String) CODEC(ZSTD(1)),
    `job` LowCardinality(String) CODEC(ZSTD(1)),
    `stacked` UInt8 CODEC(ZSTD(1)),
    `ts` DateTime CODEC(Delta(4), ZSTD(1)),
    `source` UInt64 CODEC(ZSTD(1)),
    `total` Float64 CODEC(ZSTD(1)),
    `duration` Float64 CODEC(ZSTD(1)),
    `least` Float64 CODEC(ZSTD(1)),
    `most` Float64 CODEC(ZSTD(1)),
    `points` UInt8 CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree(points)
PARTITION BY toYYYYMMDD(ts, 'UTC')
ORDER BY (metric, host, labels, ts, source)
SETTINGS ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1, index_granularity = 8192;
CREATE TABLE stacks
(
    `stack_id` UInt64 CODEC(ZSTD(1)),
    `ts` DateTime CODEC(Delta(4), ZSTD(1)),
    `frames` Array(String) CODEC(ZSTD(1)),
    `files` Array(String) CODEC(ZSTD(1)),
    `modules` Array(String) CODEC(ZSTD(1)),
    `lines` Array(UInt32) CODEC(ZSTD(1)),
    `roles` Array(UInt8) CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMMDD(ts, 'UTC')
ORDER BY (stack_id, ts)
TTL toStartOfDay(ts, 'UTC') + toIntervalDay(10001)
SETTINGS ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1, index_granularity = 8192;
CREATE TABLE profile
(
    `host` LowCardinality(String) CODEC(ZSTD(1)),
    `job` LowCardinality(String) CODEC(ZSTD(1)),
    `kind` LowCardinality(String) CODEC(ZSTD(1)),
    `ts` DateTime CODEC(Delta(4), ZSTD(1)),
    `source` UInt64 CODEC(ZSTD(1)),
    `stack_id` UInt64 CODEC(ZSTD(1)),
    `weight` Float64 CODEC(ZSTD(1)),
    `period` Float64 CODEC(ZSTD(1)),
    `node_wide` UInt8 CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMMDD(ts, 'UTC')
ORDER BY (host, kind, ts, source, stack_id)
TTL toStartOfDay(ts, 'UTC') + toIntervalDay(10001)
SETTINGS ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1, index_granularity = 8192;
CREATE TABLE jobs
(
    `job` String CODEC(ZSTD(1)),
    `host` LowCardinality(String) CODEC(ZSTD(1)),
    `source` UInt64 CODEC(ZSTD(1)),
    `version` UInt64 CODEC(ZSTD(1)),
    `run` String CODEC(ZSTD(1)),
    `user` LowCardinality(String) CODEC(ZSTD(1)),
    `name` String CODEC(ZSTD(1)),
    `start` DateTime CODEC(ZSTD(1)),
    `first` DateTime CODEC(ZSTD(1)),
    `last` DateTime CODEC(ZSTD(1)),
    `ended` UInt8 CODEC(ZSTD(1)),
    `wall_seconds` Float64 CODEC(ZSTD(1)),
    `cpu_limit` Float64 CODEC(ZSTD(1)),
    `memory_limit_bytes` Float64 CODEC(ZSTD(1)),
    `gpus` Float64 CODEC(ZSTD(1)),
    `cpu_seconds` Float64 CODEC(ZSTD(1)),
    `idle_core_seconds` Float64 CODEC(ZSTD(1)),
    `memory_peak_bytes` Float64 CODEC(ZSTD(1)),
    `io_read_bytes` Float64 CODEC(ZSTD(1)),
    `io_write_bytes` Float64 CODEC(ZSTD(1)),
    `gpu_seconds` Float64 CODEC(ZSTD(1)),
    `gpu_busy_seconds` Float64 CODEC(ZSTD(1)),
    `idle_gpu_seconds` Float64 CODEC(ZSTD(1)),
    `sm_seconds` Float64 CODEC(ZSTD(1)),
    `sm_busy_seconds` Float64 CODEC(ZSTD(1)),
    `findings` Array(String) CODEC(ZSTD(1)),
    `json` String CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (job, host, source)
SETTINGS index_granularity = 8192;
CREATE TABLE hosts
(
    `host` String CODEC(ZSTD(1)),
    `edge` UInt8 CODEC(ZSTD(1)),
    `version` UInt64 CODEC(ZSTD(1)),
    `first` DateTime CODEC(ZSTD(1)),
    `last` DateTime CODEC(ZSTD(1)),
    `cpus` Float64 CODEC(ZSTD(1)),
    `memory_bytes` Float64 CODEC(ZSTD(1)),
    `gpus` String CODEC(ZSTD(1)),
    `unavailable` String CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (host, edge)
SETTINGS index_granularity = 8192;
