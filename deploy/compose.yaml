# Runs ClickHouse and Grafana on one machine; docs/grafana.md has the steps. It has never been run.
# Set all three passwords first, in the environment or in a .env beside this file.
name: jobvitals

services:
  clickhouse:
    image: clickhouse/clickhouse-server:25.8
    restart: unless-stopped
    environment:
      CLICKHOUSE_DB: jobvitals
      # The user for agents and push. When this is set, the image removes the user "default".
      CLICKHOUSE_USER: jobvitals
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?set a password for the agents}
      CLICKHOUSE_READER_PASSWORD: ${CLICKHOUSE_READER_PASSWORD:?set a password for reading}
    ports:
      - 127.0.0.1:8123:8123
    ulimits:
      nofile: 262144
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./clickhouse-reader.xml:/etc/clickhouse-server/users.d/reader.xml:ro
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8123/ping"]
      interval: 5s
      retries: 24

  grafana:
    image: grafana/grafana:12.2.0
    restart: unless-stopped
    depends_on:
      clickhouse: {condition: service_healthy}
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?set a password for the user admin}
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource@4.20.0
      CLICKHOUSE_READER_PASSWORD: ${CLICKHOUSE_READER_PASSWORD:?set a password for reading}
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - grafana:/var/lib/grafana
      # This command writes both of the folders below:
      # jobvitals grafana export --clickhouse http://clickhouse:8123 --dashboards-path /etc/grafana/jobvitals grafana
      - {type: bind, source: ./grafana/provisioning, target: /etc/grafana/provisioning, read_only: true}
      - {type: bind, source: ./grafana/dashboards, target: /etc/grafana/jobvitals, read_only: true}

volumes:
  clickhouse:
  grafana:
