# POSTGRES_PASSWORD=letters-and-digits docker compose up. The set-up link is in the log of `web`.
x-sayso: &sayso
  build: .
  restart: unless-stopped
  stop_grace_period: 40s
  env_file: [{path: .env, required: false}]
  environment:
    DATABASE_URL: postgresql://sayso:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}@postgresql/sayso
    REDIS_URL: redis://redis:6379
    SAYSO_URL: ${SAYSO_URL:-}
    # Ollama, LM Studio and llama.cpp run on the host. In a container, 127.0.0.1 is the container.
    SAYSO_LOCAL_MODELS_HOST: ${SAYSO_LOCAL_MODELS_HOST:-host.docker.internal}
  extra_hosts: ["host.docker.internal:host-gateway"]
  # Never back up or restore `state`: it is how Sayso notices that the database was put back.
  volumes: [data:/data, state:/state]
  depends_on:
    postgresql: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *sayso
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      # This opener ignores any proxy that .env names.
      test:
        - CMD
        - python
        - -c
        - from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:8000/healthz')
  worker:
    <<: *sayso
    command: [worker]
  postgresql:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: sayso
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes: [postgresql:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, sayso]
      interval: 2s
      retries: 30
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  data:
  state:
  postgresql:
