"""The built-in models, each in the file that has its name."""
