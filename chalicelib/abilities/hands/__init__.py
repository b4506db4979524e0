"""Hands: a worker with a browser and a scratch folder, which an agent starts for one errand."""
