"""Takes files to bronze, each generation exactly once. docs/files.md has the design."""
