"""What the definitions say: each text parsed once, each tool understood once. The words are in vocabulary.toml."""
