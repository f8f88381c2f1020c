"""Leaks that nobody named: groups, copied rows and times, told from the values of a table."""
