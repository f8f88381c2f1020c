"""Columns in, a validated Dataset out: ids, labels, times and links."""
