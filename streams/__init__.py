"""The ways events come in and decisions go out."""
