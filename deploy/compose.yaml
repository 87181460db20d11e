# Settings come from a file `.env` beside this one; README.md shows it.
name: stackseam

services:
  stackseam:
    image: stackseam
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: .env
    environment:
      DATABASE_URL: postgres://stackseam:${POSTGRES_PASSWORD}@postgres/stackseam
      STACKSEAM_PUBLIC_URL: ${STACKSEAM_PUBLIC_URL:?set it to the address at which GitHub reaches the service}
    # For a proxy on this host that terminates TLS.
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - data:/var/lib/stackseam
      # Artifacts are downloaded here, so it is a disk and not memory.
      - /tmp
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    stop_grace_period: 60s
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17-bookworm
    environment:
      POSTGRES_USER: stackseam
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image first runs a server on its socket alone to set the database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=stackseam]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  data:
  postgres:
