"""Writing corrected definitions into the code, in the way that it is written."""
