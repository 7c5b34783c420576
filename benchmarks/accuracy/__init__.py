"""The accuracy benchmark: one default recipe on six tasks."""
