"""Which few fairness metrics stand for the sixteen (Anahideh, Nezami and Asudeh, 2021)."""
