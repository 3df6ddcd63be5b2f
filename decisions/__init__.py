"""The pure core: models, rules and `step`. Nothing here reads a file, a clock or a random source."""
