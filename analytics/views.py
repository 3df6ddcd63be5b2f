"""The views of the published database, each defined by one file in `sql/views/`."""

import re
from functools import cache
from graphlib import TopologicalSorter

from analytics.sql_files import sql_files


@cache
def definitions() -> str:
    """Give the SQL that creates every view, each after those that it reads."""
    scripts = {f"stored.{name}": text for name, text in sql_files("views/stored").items()} | sql_files("views")
    reads = {
        name: sorted(set(re.findall(r"\b(?:FROM|JOIN) ([\w.]+)", text)) & scripts.keys())
        for name, text in scripts.items()
    }
    return "\n".join(scripts[name] for name in TopologicalSorter(reads).static_order())
