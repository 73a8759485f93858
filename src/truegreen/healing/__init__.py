"""The phases with which the loop heals a live service. graph.py shows how they fit."""
