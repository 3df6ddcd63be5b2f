"""The job on Apache Kafka: emitter, Faust worker and sink."""
