# Three origins behind HAProxy, on Postgres and Redis. In this folder:
#
#   printf 'DIBS_API_KEY=%s\nPOSTGRES_PASSWORD=%s\n' $(openssl rand -hex 32) $(openssl rand -hex 32) > .env
#   docker compose up --build --detach
#
# Browsers use port 8080, the site's backend 8081, and HAProxy's status is on 8404.

name: dibs

x-origin: &origin
  build:
    context: ../..
    dockerfile: server/deploy/Dockerfile
  environment:
    DIBS_DB: postgres://dibs:${POSTGRES_PASSWORD:?set it in .env}@postgres/dibs?sslmode=disable
    DIBS_REDIS: redis://redis
    DIBS_API_KEY: ${DIBS_API_KEY:?set it in .env}
    DIBS_EDGE_SECRET: ${DIBS_EDGE_SECRET:-}
    DIBS_LISTEN: :8080
    DIBS_PRIVATE_LISTEN: :8081
    DIBS_TRUSTED_PROXY: 172.29.0.10
    DIBS_SHUTDOWN_DELAY: 3s
  # The delay, and then up to 15 s for the requests in flight.
  stop_grace_period: 20s
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy

services:
  proxy:
    image: haproxy:2.6
    environment:
      PROXY_PUBLIC: :8080
      PROXY_PRIVATE: :8081
      PROXY_STATUS: :8404
      ORIGIN_1_PUBLIC: 172.29.0.11:8080
      ORIGIN_1_PRIVATE: 172.29.0.11:8081
      ORIGIN_2_PUBLIC: 172.29.0.12:8080
      ORIGIN_2_PRIVATE: 172.29.0.12:8081
      ORIGIN_3_PUBLIC: 172.29.0.13:8080
      ORIGIN_3_PRIVATE: 172.29.0.13:8081
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    ports:
      - "8080:8080"
      - "127.0.0.1:8081:8081"
      - "127.0.0.1:8404:8404"
    restart: unless-stopped
    networks: { default: { ipv4_address: 172.29.0.10 } }

  origin1:
    <<: *origin
    networks: { default: { ipv4_address: 172.29.0.11 } }
  origin2:
    <<: *origin
    networks: { default: { ipv4_address: 172.29.0.12 } }
  origin3:
    <<: *origin
    networks: { default: { ipv4_address: 172.29.0.13 } }

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: dibs
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - names:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image opens only once the database is set up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=dibs]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7.0
    # Nothing in it needs to last.
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]
    restart: unless-stopped

# Fixed addresses outlive a container, so HAProxy needs no DNS, and the origins can
# trust the proxy's X-Forwarded-For and no one else's.
networks:
  default:
    ipam:
      config:
        - subnet: 172.29.0.0/24
          ip_range: 172.29.0.128/25

volumes:
  names:
