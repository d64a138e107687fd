"""What a project writes in YAML, validated."""
