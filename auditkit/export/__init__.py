"""The outputs other than the audit spec: the brief, the fix, the manifest, SARIF, charts and tables."""
