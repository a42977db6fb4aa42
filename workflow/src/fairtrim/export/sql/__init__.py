"""SQL: one query that scores a table, for each of seven databases."""
