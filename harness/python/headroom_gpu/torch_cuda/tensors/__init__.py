"""Where each storage is, its device address, and which of its elements are unwritten."""
