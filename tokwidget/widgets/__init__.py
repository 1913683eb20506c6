"""Notebook views: thin adapters between the analyses and the bundles in `static/`."""
