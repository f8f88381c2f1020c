"""Checks and descriptions of splits. Nothing here shares decision logic with the strategies."""
