"""Thin views over a workspace. The browser code is in static/."""
