# For `promtool test rules`. A series has one sample a minute.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: 1.1% of reads are slow, over two methods and two servers
    interval: 1m
    input_series:
      - { series: 'fanfold_rpc_seconds_bucket{job="a", instance="1", method="GetHomeFeed", le="0.12"}', values: 0+500x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="a", instance="1", method="GetHomeFeed", le="1.0"}', values: 0+500x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="a", instance="1", method="GetHomeFeed", le="+Inf"}', values: 0+500x20 }
      - { series: 'fanfold_rpc_seconds_count{job="a", instance="1", method="GetHomeFeed"}', values: 0+500x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="a", instance="2", method="BatchGetHomeFeeds", le="0.12"}', values: 0+489x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="a", instance="2", method="BatchGetHomeFeeds", le="1.0"}', values: 0+500x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="a", instance="2", method="BatchGetHomeFeeds", le="+Inf"}', values: 0+500x20 }
      - { series: 'fanfold_rpc_seconds_count{job="a", instance="2", method="BatchGetHomeFeeds"}', values: 0+500x20 }
    alert_rule_test:
      - { alertname: FanfoldReadsSlow, eval_time: 5m, exp_alerts: [] }
      - alertname: FanfoldReadsSlow
        eval_time: 7m
        exp_alerts:
          - exp_labels: { job: a, priority: P1, severity: critical }
            exp_annotations:
              summary: The p99 of home feed reads is over 120 ms.
              runbook: docs/runbooks.md#fanfoldreadsslow

  - name: reads that are not slow enough, not reads, too few, or slow for one minute
    interval: 1m
    input_series:
      - { series: 'fanfold_rpc_seconds_bucket{job="within", method="GetHomeFeed", le="0.12"}', values: 0+991x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="within", method="GetHomeFeed", le="1.0"}', values: 0+1000x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="within", method="GetHomeFeed", le="+Inf"}', values: 0+1000x20 }
      - { series: 'fanfold_rpc_seconds_count{job="within", method="GetHomeFeed"}', values: 0+1000x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="within", method="ImportRecords", le="0.12"}', values: 0+0x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="within", method="ImportRecords", le="1.0"}', values: 0+1000x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="within", method="ImportRecords", le="+Inf"}', values: 0+1000x20 }
      - { series: 'fanfold_rpc_seconds_count{job="within", method="ImportRecords"}', values: 0+1000x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="few", method="GetHomeFeed", le="0.12"}', values: 0+9x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="few", method="GetHomeFeed", le="1.0"}', values: 0+10x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="few", method="GetHomeFeed", le="+Inf"}', values: 0+10x20 }
      - { series: 'fanfold_rpc_seconds_count{job="few", method="GetHomeFeed"}', values: 0+10x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="spike", method="GetHomeFeed", le="0.12"}', values: 0 0+1000x19 }
      - { series: 'fanfold_rpc_seconds_bucket{job="spike", method="GetHomeFeed", le="1.0"}', values: 0+1000x20 }
      - { series: 'fanfold_rpc_seconds_bucket{job="spike", method="GetHomeFeed", le="+Inf"}', values: 0+1000x20 }
      - { series: 'fanfold_rpc_seconds_count{job="spike", method="GetHomeFeed"}', values: 0+1000x20 }
    alert_rule_test:
      - { alertname: FanfoldReadsSlow, eval_time: 2m, exp_alerts: [] }
      - { alertname: FanfoldReadsSlow, eval_time: 6m, exp_alerts: [] }
      - { alertname: FanfoldReadsSlow, eval_time: 15m, exp_alerts: [] }

  - name: Redis passes 75% and is given more, and two processes make one alert
    interval: 1m
    input_series:
      - { series: 'fanfold_redis_memory_ratio{job="a", role="feeds", instance="1"}', values: 0.76+0x10 0.4+0x10 }
      - { series: 'fanfold_redis_memory_ratio{job="a", role="feeds", instance="2"}', values: 0.76+0x10 0.4+0x10 }
      - { series: 'fanfold_redis_memory_ratio{job="a", role="posts", instance="1"}', values: 0.74+0x20 }
      - { series: 'fanfold_redis_memory_ratio{job="a", role="posts", instance="2"}', values: 0.74+0x20 }
    alert_rule_test:
      - { alertname: FanfoldRedisMemoryHigh, eval_time: 4m, exp_alerts: [] }
      - alertname: FanfoldRedisMemoryHigh
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: a, role: feeds, priority: P1, severity: critical }
            exp_annotations:
              summary: The Redis for feeds uses 76% of its memory.
              runbook: docs/runbooks.md#fanfoldredismemoryhigh
      - { alertname: FanfoldRedisMemoryHigh, eval_time: 12m, exp_alerts: [] }

  - name: 6% of large authors' posts are late, and 4% of small authors'
    interval: 1m
    input_series:
      - { series: 'fanfold_fanout_lag_seconds_bucket{job="a", lane="large", le="5.0"}', values: 0+94x20 }
      - { series: 'fanfold_fanout_lag_seconds_bucket{job="a", lane="large", le="60.0"}', values: 0+100x20 }
      - { series: 'fanfold_fanout_lag_seconds_bucket{job="a", lane="large", le="+Inf"}', values: 0+100x20 }
      - { series: 'fanfold_fanout_lag_seconds_bucket{job="a", lane="small", le="5.0"}', values: 0+96x20 }
      - { series: 'fanfold_fanout_lag_seconds_bucket{job="a", lane="small", le="60.0"}', values: 0+100x20 }
      - { series: 'fanfold_fanout_lag_seconds_bucket{job="a", lane="small", le="+Inf"}', values: 0+100x20 }
    alert_rule_test:
      - { alertname: FanfoldFanoutLagging, eval_time: 5m, exp_alerts: [] }
      - alertname: FanfoldFanoutLagging
        eval_time: 7m
        exp_alerts: &large_lags
          - exp_labels: { job: a, lane: large, priority: P2, severity: warning }
            exp_annotations:
              summary: Fan-out in the lane large is over 5 s behind.
              runbook: docs/runbooks.md#fanfoldfanoutlagging

  - name: the workers are dead, so the histogram stands still or is gone
    interval: 1m
    input_series:
      - { series: 'fanfold_fanout_lag_seconds_bucket{job="a", lane="large", le="5.0"}', values: 100+0x7 stale }
      - { series: 'fanfold_fanout_lag_seconds_bucket{job="a", lane="large", le="+Inf"}', values: 100+0x7 stale }
      - { series: 'fanfold_oldest_job_seconds{job="a", instance="1", lane="large"}', values: 0+60x15 0+0x5 }
      - { series: 'fanfold_oldest_job_seconds{job="a", instance="2", lane="large"}', values: 0+60x15 0+0x5 }
    alert_rule_test:
      - { alertname: FanfoldFanoutLagging, eval_time: 7m, exp_alerts: *large_lags }
      - { alertname: FanfoldFanoutLagging, eval_time: 15m, exp_alerts: *large_lags }
      - { alertname: FanfoldFanoutLagging, eval_time: 18m, exp_alerts: [] }

  - name: young jobs, and old ones that no reader waits for
    interval: 1m
    input_series:
      - { series: 'fanfold_oldest_job_seconds{job="a", instance="1", lane="small"}', values: 4+0x20 }
      - { series: 'fanfold_oldest_job_seconds{job="a", instance="2", lane="small"}', values: 4+0x20 }
      - { series: 'fanfold_oldest_job_seconds{job="a", instance="1", lane="import"}', values: 0+60x20 }
      - { series: 'fanfold_oldest_job_seconds{job="a", instance="1", lane="transcode"}', values: 0+60x20 }
    alert_rule_test:
      - { alertname: FanfoldFanoutLagging, eval_time: 15m, exp_alerts: [] }

  - name: 2% of the ranker's calls are slow
    interval: 1m
    input_series:
      - { series: 'fanfold_service_seconds_bucket{job="a", service="ranker", le="0.04"}', values: 0+980x20 }
      - { series: 'fanfold_service_seconds_bucket{job="a", service="ranker", le="1.0"}', values: 0+1000x20 }
      - { series: 'fanfold_service_seconds_bucket{job="a", service="ranker", le="+Inf"}', values: 0+1000x20 }
    alert_rule_test:
      - { alertname: FanfoldRankerSlow, eval_time: 5m, exp_alerts: [] }
      - alertname: FanfoldRankerSlow
        eval_time: 7m
        exp_alerts: &ranker_is_slow
          - exp_labels: { job: a, priority: P2, severity: warning }
            exp_annotations:
              summary: Over 1% of the ranker's calls fail or take over 40 ms.
              runbook: docs/runbooks.md#fanfoldrankerslow

  - name: 2% of the ranker's calls time out, and are recorded just under 40 ms
    interval: 1m
    input_series:
      - { series: 'fanfold_service_seconds_bucket{job="a", service="ranker", le="0.04"}', values: 0+1000x20 }
      - { series: 'fanfold_service_seconds_bucket{job="a", service="ranker", le="+Inf"}', values: 0+1000x20 }
      - { series: 'fanfold_service_seconds_count{job="a", service="ranker"}', values: 0+1000x20 }
      - { series: 'fanfold_degraded_replies_total{job="a", reason="ranker_unavailable"}', values: 0+20x20 }
    alert_rule_test:
      - { alertname: FanfoldRankerSlow, eval_time: 7m, exp_alerts: *ranker_is_slow }

  - name: one server's breaker is open
    interval: 1m
    input_series:
      - { series: 'fanfold_breaker_open{job="a", instance="1", service="ranker"}', values: 0+0x20 }
      - { series: 'fanfold_breaker_open{job="a", instance="2", service="ranker"}', values: 1+0x20 }
    alert_rule_test:
      - { alertname: FanfoldRankerSlow, eval_time: 7m, exp_alerts: *ranker_is_slow }

  - name: the ranker is within its objective, and the ad service is down
    interval: 1m
    input_series:
      - { series: 'fanfold_service_seconds_bucket{job="a", service="ranker", le="0.04"}', values: 0+991x20 }
      - { series: 'fanfold_service_seconds_bucket{job="a", service="ranker", le="1.0"}', values: 0+1000x20 }
      - { series: 'fanfold_service_seconds_bucket{job="a", service="ranker", le="+Inf"}', values: 0+1000x20 }
      - { series: 'fanfold_service_seconds_count{job="a", service="ranker"}', values: 0+1000x20 }
      - { series: 'fanfold_degraded_replies_total{job="a", reason="ranker_unavailable"}', values: 0+9x20 }
      - { series: 'fanfold_breaker_open{job="a", service="ranker"}', values: 0+0x20 }
      - { series: 'fanfold_service_seconds_bucket{job="a", service="ads", le="0.04"}', values: 0+0x20 }
      - { series: 'fanfold_service_seconds_bucket{job="a", service="ads", le="1.0"}', values: 0+1000x20 }
      - { series: 'fanfold_service_seconds_bucket{job="a", service="ads", le="+Inf"}', values: 0+1000x20 }
      - { series: 'fanfold_degraded_replies_total{job="a", reason="ads_unavailable"}', values: 0+1000x20 }
      - { series: 'fanfold_breaker_open{job="a", service="ads"}', values: 1+0x20 }
    alert_rule_test:
      - { alertname: FanfoldRankerSlow, eval_time: 15m, exp_alerts: [] }

  - name: nothing makes notifications in one installation, and another is busy but keeps up
    interval: 1m
    input_series:
      - { series: 'fanfold_notification_lag_seconds{job="a", instance="1"}', values: 0+60x20 }
      - { series: 'fanfold_notification_lag_seconds{job="a", instance="2"}', values: 0+60x20 }
      - { series: 'fanfold_notification_lag_seconds{job="b", instance="1"}', values: 29+0x20 }
    alert_rule_test:
      - { alertname: FanfoldNotificationsLagging, eval_time: 5m, exp_alerts: [] }
      - alertname: FanfoldNotificationsLagging
        eval_time: 7m
        exp_alerts:
          - exp_labels: { job: a, priority: P2, severity: warning }
            exp_annotations:
              summary: Notifications are over 30 s behind the writes that cause them.
              runbook: docs/runbooks.md#fanfoldnotificationslagging

  - name: the webhook is down for good, and Kafka for three minutes
    interval: 1m
    input_series:
      - { series: 'fanfold_delivery_lag_seconds{job="a", instance="1", destination="webhook"}', values: 0+60x20 }
      - { series: 'fanfold_delivery_lag_seconds{job="a", instance="2", destination="webhook"}', values: 0+60x20 }
      - { series: 'fanfold_delivery_lag_seconds{job="a", instance="1", destination="kafka"}', values: 0+60x3 59+0x16 }
    alert_rule_test:
      - { alertname: FanfoldDeliveryLagging, eval_time: 6m, exp_alerts: [] }
      - alertname: FanfoldDeliveryLagging
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: a, destination: webhook, priority: P2, severity: warning }
            exp_annotations:
              summary: The delivery of events to the webhook destination is over 60 s behind.
              runbook: docs/runbooks.md#fanfolddeliverylagging

  - name: one process stops reporting, and then the last
    interval: 1m
    input_series:
      - { series: 'fanfold_pending_jobs{job="a", instance="1", lane="small"}', values: 0 stale }
      - { series: 'fanfold_pending_jobs{job="a", instance="2", lane="small"}', values: 0+0x10 stale }
    alert_rule_test:
      - { alertname: FanfoldMetricsMissing, eval_time: 10m, exp_alerts: [] }
      - alertname: FanfoldMetricsMissing
        eval_time: 17m
        exp_alerts:
          - exp_labels: { priority: P1, severity: critical }
            exp_annotations:
              summary: No Fanfold process reports its metrics.
              runbook: docs/runbooks.md#fanfoldmetricsmissing
