# One Kafka node and two workers, published on the host's loopback. See docs/guides/deploy-and-upgrade.md.
name: matchwarden

x-worker: &worker
  build:
    context: ..
    dockerfile: docker/Dockerfile
  # A worker that cannot go on exits, and relies on being started again.
  restart: unless-stopped
  stop_grace_period: 30s
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    kafka:
      condition: service_healthy

x-settings: &settings
  MATCHWARDEN_BROKERS: kafka:19092
  MATCHWARDEN_MODERATE_TOKEN: ${MATCHWARDEN_MODERATE_TOKEN:?make one with openssl rand -hex 24}
  MATCHWARDEN_READ_TOKEN: ${MATCHWARDEN_READ_TOKEN:?make one with openssl rand -hex 24}
  MATCHWARDEN_CORRECT_TOKEN: ${MATCHWARDEN_CORRECT_TOKEN:?make one with openssl rand -hex 24}

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      timeout: 20s
      start_period: 60s

  worker-1:
    <<: *worker
    ports: ["127.0.0.1:6066:6066"]
    volumes: ["worker-1:/data"]
    environment:
      <<: *settings
      MATCHWARDEN_ADVERTISED_URL: http://worker-1:6066

  worker-2:
    <<: *worker
    ports: ["127.0.0.1:6067:6066"]
    volumes: ["worker-2:/data"]
    environment:
      <<: *settings
      MATCHWARDEN_ADVERTISED_URL: http://worker-2:6066

volumes:
  kafka:
  worker-1:
  worker-2:
