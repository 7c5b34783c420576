"""Keys for code, which change when what it computes may have changed."""
