"""A caller's splits without their leaks, changed as little as can be."""
