"""The functions and the estimator that users call."""
