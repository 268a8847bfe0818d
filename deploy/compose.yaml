# PostgreSQL, two replicas and a worker behind nginx, on 127.0.0.1:8000. See docs/operations.md.
name: meanmap

x-meanmap: &meanmap
  build: ..
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 40s
  env_file:
    - { path: .env, required: false } # any other MEANMAP_ or AWS_ setting
  environment:
    MEANMAP_DATABASE_URL: postgresql://meanmap:${POSTGRES_PASSWORD:?set it to letters and digits}@postgres/meanmap
    MEANMAP_API_KEY: ${MEANMAP_API_KEY:?set it to a long random secret}
    MEANMAP_TRUSTED_PROXIES: "*" # only nginx is published
  depends_on:
    migrate: { condition: service_completed_successfully }

x-api: &api
  <<: *meanmap
  command: [api, --host, 0.0.0.0]
  mem_limit: 4g

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: meanmap
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to letters and digits}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, meanmap]
      interval: 2s
      retries: 30

  migrate:
    <<: *meanmap
    command: [migrate]
    restart: "no"
    healthcheck: { disable: true }
    depends_on:
      postgres: { condition: service_healthy }

  api-1: *api
  api-2: *api

  worker:
    <<: *meanmap
    command: [worker]
    mem_limit: 8g

  nginx:
    image: nginxinc/nginx-unprivileged:1.28-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8080"]
    volumes: [./nginx.conf:/etc/nginx/nginx.conf:ro]
    depends_on:
      api-1: { condition: service_healthy }
      api-2: { condition: service_healthy }

volumes:
  postgres:
