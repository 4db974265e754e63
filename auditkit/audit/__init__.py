"""From what the rules found and what the auditor said to one audit. Nothing here reads or writes a file."""
