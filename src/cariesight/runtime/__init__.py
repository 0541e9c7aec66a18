"""Bundles, their sessions and the pipeline that joins them."""
