"""Larder, a small recipe box served over MCP. Some of its tools are excellent, and the rest are faulty on purpose."""
