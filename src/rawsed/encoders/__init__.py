"""Frozen pretrained networks, whose features a model can use beside its own."""
