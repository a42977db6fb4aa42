"""What each tree says about each row."""
