"""The audit store: a durable journal, sealed Parquet segments, and the published `audit.duckdb`."""

from analytics.store.folder import data_dir
from analytics.store.store import Store, StoreBusyError
from analytics.store.transaction import MalformedEntryError, NewerEntryError, Transaction

__all__ = ["MalformedEntryError", "NewerEntryError", "Store", "StoreBusyError", "Transaction", "data_dir"]
