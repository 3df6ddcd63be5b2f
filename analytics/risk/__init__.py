"""Risk by ownership and history: which paths of a repository are likely to need a fix, and who owns them."""
