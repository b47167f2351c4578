# A Prometheus job is one installation. Each latency objective is the bound of a bucket, so no
# alert depends on interpolation. Windows are shorter than `for`, so one bad minute wakes nobody.
groups:
  - name: fanfold
    rules:
      - alert: FanfoldReadsSlow
        # Under 100 calls, one slow call would be the p99.
        expr: |
          histogram_quantile(0.99, sum by (job, le) (
            rate(fanfold_rpc_seconds_bucket{method=~"GetHomeFeed|BatchGetHomeFeeds|StreamHomeFeeds"}[2m])
          )) > 0.12
          and
          sum by (job) (
            increase(fanfold_rpc_seconds_count{method=~"GetHomeFeed|BatchGetHomeFeeds|StreamHomeFeeds"}[2m])
          ) >= 100
        for: 5m
        labels:
          priority: P1
          severity: critical
        annotations:
          summary: The p99 of home feed reads is over 120 ms.
          runbook: docs/runbooks.md#fanfoldreadsslow

      - alert: FanfoldRedisMemoryHigh
        expr: max by (job, role) (fanfold_redis_memory_ratio) > 0.75
        for: 5m
        labels:
          priority: P1
          severity: critical
        annotations:
          summary: The Redis for {{ $labels.role }} uses {{ $value | humanizePercentage }} of its memory.
          runbook: docs/runbooks.md#fanfoldredismemoryhigh

      - alert: FanfoldFanoutLagging
        # Only finished jobs reach the histogram, so dead workers show in the oldest job's age.
        expr: |
          histogram_quantile(0.95, sum by (job, lane, le) (
            rate(fanfold_fanout_lag_seconds_bucket[2m])
          )) > 5
          or
          max by (job, lane) (
            max_over_time(fanfold_oldest_job_seconds{lane=~"small|large|follow"}[1m])
          ) > 5
        for: 5m
        labels:
          priority: P2
          severity: warning
        annotations:
          summary: Fan-out in the lane {{ $labels.lane }} is over 5 s behind.
          runbook: docs/runbooks.md#fanfoldfanoutlagging

      - alert: FanfoldRankerSlow
        # A call that times out is recorded on either side of 40 ms, and an open breaker makes no
        # calls. Both degrade the reply.
        expr: |
          histogram_quantile(0.99, sum by (job, le) (
            rate(fanfold_service_seconds_bucket{service="ranker"}[2m])
          )) > 0.04
          or
          sum by (job) (rate(fanfold_degraded_replies_total{reason="ranker_unavailable"}[2m]))
            > 0.01 * sum by (job) (rate(fanfold_service_seconds_count{service="ranker"}[2m]))
          or
          max by (job) (fanfold_breaker_open{service="ranker"}) == 1
        for: 5m
        labels:
          priority: P2
          severity: warning
        annotations:
          summary: Over 1% of the ranker's calls fail or take over 40 ms.
          runbook: docs/runbooks.md#fanfoldrankerslow

      - alert: FanfoldNotificationsLagging
        expr: max by (job) (fanfold_notification_lag_seconds) > 30
        for: 5m
        labels:
          priority: P2
          severity: warning
        annotations:
          summary: Notifications are over 30 s behind the writes that cause them.
          runbook: docs/runbooks.md#fanfoldnotificationslagging

      - alert: FanfoldDeliveryLagging
        # Every process reads the lag from Postgres, so it also rises when no process delivers.
        expr: max by (job, destination) (fanfold_delivery_lag_seconds) > 60
        for: 5m
        labels:
          priority: P2
          severity: warning
        annotations:
          summary: The delivery of events to the {{ $labels.destination }} destination is over 60 s behind.
          runbook: docs/runbooks.md#fanfolddeliverylagging

      - alert: FanfoldMetricsMissing
        # With no metrics, the alerts above would all stay quiet.
        expr: absent(fanfold_pending_jobs)
        for: 5m
        labels:
          priority: P1
          severity: critical
        annotations:
          summary: No Fanfold process reports its metrics.
          runbook: docs/runbooks.md#fanfoldmetricsmissing
