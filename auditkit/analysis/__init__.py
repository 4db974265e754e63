"""Facts about tools, with no judgement."""
