# One machine: a server, two pools of workers, Postgres and Redis. See docs/production.md.
#
#   --profile monitoring, before `up`     adds Prometheus on port 9090 and Grafana on 3000
#   --scale worker-large=3, after `up`    runs more workers
#   REDIS_MEMORY=8gb, in .env             replaces Redis's maxmemory of 2 GB
#   WEBHOOK_URL, WEBHOOK_SECRETS, in .env send events to a webhook (docs/events.md)
#   HTTP_ORIGINS, JWT_SECRETS, in .env    let web pages call the HTTP port (docs/http.md)
name: fanfold

x-settings: &settings
  FANFOLD_POSTGRES_URL: postgresql://fanfold:${POSTGRES_PASSWORD:?}@postgres/fanfold
  FANFOLD_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis
  FANFOLD_WEBHOOK_URL: ${WEBHOOK_URL:-}
  FANFOLD_WEBHOOK_SECRETS: ${WEBHOOK_SECRETS:-}
  FANFOLD_WEBHOOK_EVENT_TYPES: ${WEBHOOK_EVENT_TYPES:-}

x-fanfold: &fanfold
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment: *settings
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # A server drains for 5 s, and its last calls get 10 s more.
  stop_grace_period: 30s

services:
  server:
    <<: *fanfold
    command: [serve, --no-workers]
    environment:
      <<: *settings
      FANFOLD_READ_KEYS: ${GATEWAY_KEY:?}
      FANFOLD_WRITE_KEYS: ${GATEWAY_KEY:?}
      FANFOLD_ADMIN_KEYS: ${ADMIN_KEY:?}
      FANFOLD_JWT_SECRETS: ${JWT_SECRETS:-}
      FANFOLD_HTTP_LISTEN: 0.0.0.0:8051
      FANFOLD_HTTP_ORIGINS: ${HTTP_ORIGINS:-}
      # For the health check, and for commands run in this container.
      FANFOLD_TOKEN: ${ADMIN_KEY:?}
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8051:8051"]
    healthcheck:
      test: [CMD, fanfold, status]
      interval: 30s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *fanfold
    command: [worker, --lanes, "small,follow,reaction,account,import,rebuild"]

  worker-large:
    <<: *fanfold
    command: [worker, --lanes, large]

  postgres:
    image: postgres:18
    command: [postgres, -c, max_connections=400, -c, shared_buffers=256MB, -c, jit=off]
    environment:
      POSTGRES_USER: fanfold
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 256mb
    healthcheck:
      # Over TCP: while the image sets a database up, it answers on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fanfold]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:8
    # No snapshots: an empty cache is rebuilt from Postgres.
    command:
      - redis-server
      - --save
      - ""
      - --maxmemory
      - ${REDIS_MEMORY:-2gb}
      - --maxmemory-policy
      - volatile-ttl
      - --requirepass
      - ${REDIS_PASSWORD:?}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/fanfold.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/fanfold.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/fanfold.json:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

volumes:
  postgres:
  prometheus:
