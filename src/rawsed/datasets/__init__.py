"""What a detector learns from, and the batches that are drawn from it."""
