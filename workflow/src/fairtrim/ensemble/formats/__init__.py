"""The boosting libraries' saved models, decoded without the libraries."""
