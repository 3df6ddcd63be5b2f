"""The one way in: every event is checked, described and cut to size here, whether live or recorded."""

from streams.ingest.event import Ingested, ingest
from streams.ingest.lines import ingest_lines
from streams.ingest.rejects import Rejected, reject

__all__ = ["Ingested", "Rejected", "ingest", "ingest_lines", "reject"]
