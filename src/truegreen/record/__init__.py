"""Journals, receipts and escalations."""
