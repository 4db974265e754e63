"""Finding each tool's handler, and tracing a call through it without running any code."""
