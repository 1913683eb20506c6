"""What is wrong with a vocabulary, and which of it a corpus leaves idle."""

from tokwidget.analysis.audit.report import audit, audit_with_counts

__all__ = ["audit", "audit_with_counts"]
