"""The optimiser: greedy start, search and bounds. It knows count tables, not rows."""
