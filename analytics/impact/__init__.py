"""The impact map: the files that runs touched, what changes with them, whose they are, and what was escalated."""

from analytics.impact.model import ImpactMap
from analytics.impact.reading import RiskFiles, read_map
from analytics.impact.subject import Subject, find_subject

__all__ = ["ImpactMap", "RiskFiles", "Subject", "find_subject", "read_map"]
