"""Runs cases and experiments, each alone in a worker that can be killed, here or on a cluster."""
