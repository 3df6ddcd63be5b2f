"""Training a model on the stored history, scoring it, and asking it for advice."""
