"""Corpus statistics: blocks are measured into parts, parts add up, and totals become tables."""

from tokwidget.analysis.stats.result import Stats, measurements
from tokwidget.analysis.stats.run import stats, token_counts

__all__ = ["Stats", "measurements", "stats", "token_counts"]
