"""The built-in recipes, each in the file that has its name."""
