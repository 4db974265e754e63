"""What leaves an audit: the audit spec, the manifest, and tables."""
