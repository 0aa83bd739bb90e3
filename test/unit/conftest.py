"""Fixtures that several files of tests share."""

from report_browser import browser, show

__all__ = ["browser", "show"]
