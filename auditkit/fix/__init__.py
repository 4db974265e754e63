"""Applying edits to definitions, and auditing the result."""
