# Untested: these containers have not been run yet.
# One host: PostgreSQL, a service and a gateway. Put POSTGRES_PASSWORD and CHUNKCHEF_SECRET_KEY in .env,
# in single quotes if they hold a $ or a #.
services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: chunkchef
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=chunkchef]
      interval: 2s
      retries: 30

  service:
    build: .
    command: service
    restart: unless-stopped
    init: true
    stop_grace_period: 40s
    environment:
      CHUNKCHEF_DATABASE_URL: postgresql://chunkchef@database/chunkchef
      # Not in the URL, where a character such as @, / or # would have to be escaped.
      PGPASSWORD: ${POSTGRES_PASSWORD}
      CHUNKCHEF_SECRET_KEY: ${CHUNKCHEF_SECRET_KEY:?set it in .env}
    volumes:
      - files:/data
    ports:
      - 127.0.0.1:50051:50051
    depends_on:
      database:
        condition: service_healthy

  gateway:
    build: .
    command: gateway
    restart: unless-stopped
    environment:
      CHUNKCHEF_GRPC_ADDR: service:50051
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      - service

volumes:
  database:
  files:
