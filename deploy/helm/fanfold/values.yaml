image:
  repository: fanfold
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# For servers and workers: any setting in docs/reference.md that is not a secret.
settings: {}
# Settings that are read from a key of an existing Secret.
secrets:
  postgres_url: { name: fanfold, key: postgres-url }
  redis_url: { name: fanfold, key: redis-url }
  # To send events to a webhook (docs/events.md):
  # webhook_url: { name: fanfold, key: webhook-url }
  # webhook_secrets: { name: fanfold, key: webhook-secrets }
# FOLDER: SECRET puts a Secret's keys in /etc/fanfold/FOLDER.
mounts: {}

# More fields for every pod's spec, such as nodeSelector, tolerations or serviceAccountName.
pod: {}

# The server, each pool and `warm` can have settings, secrets, mounts and pod of their own. Those
# beat the shared ones, and `warm` gets only its own settings and secrets.
#
# Servers are probed by gRPC health checks or, with TLS, by TCP, and workers by /metrics. No probe
# fails because Postgres or Redis is down. A start may take an hour, to allow for a migration.
server:
  replicas: 2
  # Serves the API over HTTP too (docs/http.md), on port 8051 of the Service NAME-http. Only the
  # cluster can reach it until you route an Ingress to it. It has the same auth and TLS as gRPC.
  http:
    enabled: false
    # The web pages that may call it, such as https://app.example.com.
    origins: []
  settings:
    # Clients look the Service up only when they connect.
    connection_age_seconds: 300
  secrets:
    read_keys: { name: fanfold, key: gateway-keys }
    write_keys: { name: fanfold, key: gateway-keys }
    admin_keys: { name: fanfold, key: admin-keys }
  # A process uses one core. A CPU limit would throttle it, and show in the p99.
  resources:
    requests: { cpu: 1, memory: 512Mi }
    limits: { memory: 1Gi }

# A Deployment of workers each. `lanes` are its job queues, and every queue must be in exactly one
# pool. Without KEDA, a pool stays at minReplicas. These numbers are starting points, not
# measurements.
pools:
  small:
    lanes: [small, follow, reaction]
    minReplicas: 2
    maxReplicas: 12
    # KEDA asks for one worker for this many jobs that wait in any one of its queues.
    jobsPerWorker: 200
    resources: &worker
      requests: { cpu: 500m, memory: 256Mi }
      limits: { memory: 1Gi }
  large:
    lanes: [large]
    minReplicas: 1
    maxReplicas: 12
    jobsPerWorker: 10
    resources: *worker
  bulk:
    lanes: [account, import, rebuild]
    minReplicas: 1
    # More would only wait for the concurrency limit on rebuilds (rebuild_budget).
    maxReplicas: 4
    jobsPerWorker: 500
    resources: *worker
  # Left out unless settings.s3_bucket is set. For video, give it an `imageTag` with ffmpeg,
  # or else set max_video_mb to 0.
  media:
    lanes: [check, transcode, sweep]
    minReplicas: 1
    maxReplicas: 4
    jobsPerWorker: 10
    resources:
      requests: { cpu: 1, memory: 1Gi }
      limits: { memory: 4Gi }

keda:
  enabled: false
  # With settings.kafka_servers, KEDA reads the consumer groups' lag, and needs neither of these.
  # Otherwise it reads fanfold_pending_jobs, from here: set the next too, or monitoring.podMonitor.
  prometheusAddress: ""
  # Default: NAMESPACE/NAME, the job that the chart's PodMonitor gives.
  prometheusJob: ""
  # A TriggerAuthentication, if Kafka or Prometheus needs one.
  authentication: ""

# Rebuilds timelines ahead of the daily peak. Runs never overlap, and one that is 10 minutes late is
# skipped.
warm:
  enabled: false
  schedule: "30 6 * * *"
  timeZone: Etc/UTC
  activeDays: 7
  # A run is ended after this, so that it does not compete with cold readers during the peak.
  deadlineSeconds: 3600
  secrets:
    token: { name: fanfold, key: warm-token }
  resources:
    requests: { cpu: 100m, memory: 128Mi }
    limits: { memory: 512Mi }

# For the Prometheus Operator, and for Grafana's dashboard sidecar.
monitoring:
  podMonitor: false
  # Those by which your Prometheus selects monitors and rules.
  labels: {}
  # --set-file monitoring.rules=deploy/prometheus/alerts.yml
  rules: ""
  # --set-file monitoring.dashboard=deploy/grafana/dashboard.json
  dashboard: ""
