"""What the boosted trees are made of: their features, and the trees as arrays."""
