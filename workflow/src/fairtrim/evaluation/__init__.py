"""What a smaller forest costs, and whom."""
