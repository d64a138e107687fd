"""The laptop runtime. Only the command line imports it, and it is never deployed."""
