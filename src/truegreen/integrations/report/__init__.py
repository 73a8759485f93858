"""Render a run, or a receipt, as one self-contained HTML page."""

from truegreen.integrations.report.page import render_report

__all__ = ["render_report"]
