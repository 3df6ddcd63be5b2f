"""The dashboard: one HTML page that holds its own data, script and style."""

from analytics.dashboard.document import Document, build

__all__ = ["Document", "build"]
