"""Drafts of architecture decision records, from the escalations that keep coming back."""
