# Not built by CI. A hub and its Postgres, for a proxy on the same machine. See docs/operating/deployment.md.
name: holdhub

services:
  hub:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --host, 0.0.0.0, --workers, "2"]
    environment:
      HUB_DATABASE_URL: postgresql://holdhub:${POSTGRES_PASSWORD:?Set it in deploy/.env}@postgres/holdhub
      HUB_PUBLIC_URL: ${HUB_PUBLIC_URL:-http://127.0.0.1:8000}
      # The proxy's requests come from Docker's gateway, whose address varies. Trusting any address
      # is safe only while the port is published on loopback alone.
      FORWARDED_ALLOW_IPS: "*"
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: holdhub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while a first start is still making the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, holdhub]
      interval: 2s
      retries: 30
      # Recovery after a crash can take long, and is no failure. The first success ends this period.
      start_period: 24h
    restart: unless-stopped

volumes:
  postgres:
