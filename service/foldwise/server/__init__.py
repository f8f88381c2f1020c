"""The HTTP service. A light front process admits requests, and worker processes answer them."""
