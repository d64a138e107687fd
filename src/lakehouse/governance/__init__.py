"""Who owns what, and who may see it. docs/governance.md says what enforces each rule."""
