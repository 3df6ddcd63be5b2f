"""Answering checkpoints: in the embedded store, through Kafka or through a gateway."""
