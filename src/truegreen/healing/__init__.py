"""Heals a live service: reproduces a symptom as a check, repairs it and deploys. Start at graph.py."""
