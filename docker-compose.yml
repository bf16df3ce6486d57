# The secrets come from .env; docs/operations.md has the line that writes it.
name: foldline

# Each part gets all of .env, so every secret is blanked here and then given back to the parts that need it.
x-servers: &servers
  POSTGRES_PASSWORD: ""
  REDIS_PASSWORD: ""
  FLOWER_PASSWORD: ""
  FOLDLINE_BOOTSTRAP_KEY: ""
  OPENAI_API_KEY: ""
  FOLDLINE_FAST_API_KEY: ""
  FOLDLINE_STRONG_API_KEY: ""
  FOLDLINE_EMBEDDINGS_API_KEY: ""
  FOLDLINE_DATABASE_URL: postgresql://foldline:${POSTGRES_PASSWORD:?write .env as docs/operations.md shows}@postgres/foldline
  FOLDLINE_REDIS_URL: redis://:${REDIS_PASSWORD:?write .env as docs/operations.md shows}@redis/0

x-foldline: &foldline
  build: .
  # Any other FOLDLINE_ or OPENAI_ setting in .env reaches every part.
  env_file: [{path: .env, required: false}]
  environment: *servers
  # A model server on the host is at host.docker.internal.
  extra_hosts: ["host.docker.internal:host-gateway"]
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-probe: &probe
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 30s

x-heartbeat: &heartbeat
  <<: *probe
  test: [CMD-SHELL, "find /tmp/heartbeat -mmin -1 | grep -q ."]

services:
  postgres:
    image: pgvector/pgvector:pg18
    command: [postgres, -c, max_connections=300, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: foldline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?write .env as docs/operations.md shows}
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      <<: *probe
      # Over TCP, because the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=foldline]

  redis:
    image: redis:8
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?write .env as docs/operations.md shows}
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?write .env as docs/operations.md shows}
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      <<: *probe
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  migrate:
    <<: *foldline
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *foldline
    command: [api, --host, 0.0.0.0]
    environment:
      <<: *servers
      FOLDLINE_FLOWER_URL: ${FOLDLINE_FLOWER_URL:-http://${FLOWER_ADDRESS:-127.0.0.1:5555}}
      FOLDLINE_BOOTSTRAP_KEY: ${FOLDLINE_BOOTSTRAP_KEY:?write .env as docs/operations.md shows}
      FOLDLINE_EMBEDDINGS_API_KEY: ${FOLDLINE_EMBEDDINGS_API_KEY:-}
    ports: ["${API_ADDRESS:-127.0.0.1:8750}:8750"]
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8750/readyz')"]

  worker-index:
    <<: *foldline
    command: [worker, --queues, index, --heartbeat-file, /tmp/heartbeat]
    healthcheck: *heartbeat

  worker-models:
    <<: *foldline
    command: [worker, --queues, "fast,strong", --heartbeat-file, /tmp/heartbeat]
    environment:
      <<: *servers
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      FOLDLINE_FAST_API_KEY: ${FOLDLINE_FAST_API_KEY:-}
      FOLDLINE_STRONG_API_KEY: ${FOLDLINE_STRONG_API_KEY:-}
      FOLDLINE_EMBEDDINGS_API_KEY: ${FOLDLINE_EMBEDDINGS_API_KEY:-}
    # Time for the model calls in flight to finish.
    stop_grace_period: 70s
    healthcheck: *heartbeat

  beat:
    <<: *foldline
    command: [beat, --heartbeat-file, /tmp/heartbeat]
    healthcheck: *heartbeat

  flower:
    <<: *foldline
    command: [flower, --host, 0.0.0.0]
    environment:
      <<: *servers
      FOLDLINE_DATABASE_URL: ""
      FOLDLINE_FLOWER_LOGIN: admin:${FLOWER_PASSWORD:?write .env as docs/operations.md shows}
    ports: ["${FLOWER_ADDRESS:-127.0.0.1:5555}:5555"]
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck')"]

volumes:
  postgres:
  redis:
