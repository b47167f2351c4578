"""Wires the parts into a server or a worker, and starts and stops them."""
