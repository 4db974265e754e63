"""The audit folder, and the calls that users make."""
