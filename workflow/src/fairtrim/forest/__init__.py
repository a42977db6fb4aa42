"""scikit-learn forests: fitted, taken apart, stored and put together again."""
