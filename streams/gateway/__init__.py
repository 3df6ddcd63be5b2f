"""The HTTP gateway, embedded or in front of Kafka."""
