"""What both roles need of Kafka: settings, topics, clients and tables."""
