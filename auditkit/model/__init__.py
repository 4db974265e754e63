"""Plain data, and views of it. Imports nothing else of ours."""
