"""Fetching the official DESED data and laying it out for the study."""
