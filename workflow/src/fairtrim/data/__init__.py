"""Tables from their sources, encoded as features, a label and a group."""
