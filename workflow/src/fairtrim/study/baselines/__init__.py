"""What a small model must beat: retraining, and the usual ways to bound a gap."""
