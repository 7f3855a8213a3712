# docker compose up
# The admin's token:  docker compose exec coordinator cat /data/admin-token
# Settings come from your shell or a file `.env`; docs/deployment.md lists them.
name: sterling

x-build: &build
  context: .
  dockerfile: infra/Dockerfile

x-service: &service
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {options: {max-size: 20m, max-file: "5"}}
  volumes: ["data:/data", "secrets:/secrets:ro"]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  environment:
    STERLING_DATABASE_URL_FILE: /secrets/database-url
    STERLING_BROKER_URL_FILE: /secrets/broker-url
    STERLING_INFERENCE_URL: http://inference:8401
    STERLING_PUBLIC_URL: ${STERLING_PUBLIC_URL:-http://127.0.0.1:${STERLING_PORT:-8400}}
    STERLING_ARTIFACTS_URL:
    STERLING_THREADS:
    STERLING_LOG:
    STERLING_WEBHOOK_URL:
    AWS_ENDPOINT_URL:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    HF_TOKEN:

services:
  secrets:
    build: {<<: *build, target: coordinator}
    command: [python, /usr/local/bin/make_secrets.py]
    network_mode: none
    healthcheck: {disable: true}
    volumes: ["secrets:/secrets"]

  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    command: [postgres, -c, max_connections=300, -c, shared_buffers=512MB]
    shm_size: 512m
    environment: {POSTGRES_USER: sterling, POSTGRES_PASSWORD_FILE: /secrets/postgres-password}
    volumes: ["postgres:/var/lib/postgresql/data", "secrets:/secrets:ro"]
    depends_on: &secrets
      secrets: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, sterling]  # the server that does the first set-up has no TCP port
      interval: 3s
      start_period: 120s

  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command: [redis-server, /secrets/redis.conf]
    volumes: ["secrets:/secrets:ro"]
    depends_on: *secrets
    healthcheck:
      test: "redis-cli ping | grep -q NOAUTH"  # it answers, and wants its password
      interval: 3s
      start_period: 30s

  coordinator:
    <<: *service
    build: {<<: *build, target: coordinator}
    ports: ["${STERLING_HOST:-127.0.0.1}:${STERLING_PORT:-8400}:8400"]

  ingest:
    <<: *service
    build: {<<: *build, target: ingest}

  trainer:
    <<: *service
    build: {<<: *build, target: trainer}

  inference:
    <<: *service
    build: {<<: *build, target: inference}

volumes:
  data:
  postgres:
  secrets:
