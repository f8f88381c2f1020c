"""Folds that keep near rows together, so that a buffer between them leaves few rows unused."""
