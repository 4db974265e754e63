"""The only code that talks to servers, and the readers of what people bring."""
