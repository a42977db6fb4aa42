"""How a tree model decides: its rules, its scorecard, and each row's contributions and reasons."""
