"""A scheme turns buckets into splits. Each is a module with one subclass of `Scheme`; no other code asks which."""
