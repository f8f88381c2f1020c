"""Finding leaks in splits from their rows alone. Nothing here knows a strategy, so it can catch their mistakes."""
