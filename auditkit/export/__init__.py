"""What else leaves an audit: the brief, the fix, the manifest, and tables."""
