"""What a small model is set against. Each module defines `fit`, as a user's plug-in does."""
