"""Corpus statistics: blocks are measured into parts, parts add up, and totals become tables."""

from tokwidget.analysis.stats.result import Stats
from tokwidget.analysis.stats.run import stats, token_counts

__all__ = ["Stats", "stats", "token_counts"]
