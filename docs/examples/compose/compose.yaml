# Two replicas that share one strict budget through Valkey.
#
#   export ANTHROPIC_API_KEY=… SUPPORT_KEY=$(openssl rand -hex 24) VALKEY_PASSWORD=$(openssl rand -hex 24)
#   docker compose up --build
#
# Other services call http://toolgate:8787/v1. From the host, the replicas are on ports 8791 and 8792.
name: toolgate

services:
  toolgate:
    build: ../../..
    deploy:
      replicas: 2
      resources:
        limits: {memory: 512M}
    environment:
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:?}
      SUPPORT_KEY: ${SUPPORT_KEY:?}
      VALKEY_PASSWORD: ${VALKEY_PASSWORD:?}
    volumes:
      - ./config:/etc/toolgate:ro
    ports:
      - 127.0.0.1:8791-8792:8787
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 45s # longer than drain_timeout
    depends_on:
      valkey: {condition: service_healthy}

  valkey:
    image: valkey/valkey:9
    command: [valkey-server, --appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, "${VALKEY_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?}
    volumes:
      - valkey:/data
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 2s
    restart: unless-stopped

volumes:
  valkey:
