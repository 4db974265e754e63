"""What auditors and readers have said, and which of it holds now. Nothing here reads or writes a file."""
