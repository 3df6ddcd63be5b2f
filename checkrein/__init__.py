"""Checkrein, a governor for AI agents."""
