"""A server's source code, which is only read: its definitions, its handlers, and a patch that corrects them."""
