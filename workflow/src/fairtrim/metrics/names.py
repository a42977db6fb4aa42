"""The metrics' names, and which way is better for each."""

OVERALL = ("accuracy", "balanced_accuracy", "selection_rate")

#: Each gap between any number of groups, and the rates whose ranges it is made of.
GAP_RATES = {
    "demographic_parity_difference": ("selection_rate",),
    "predictive_parity_difference": ("precision",),
    "equal_opportunity_difference": ("tpr",),
    "equalized_odds_difference": ("tpr", "fpr"),
    "equalized_odds_sum": ("tpr", "fpr"),
    "adverse_impact_ratio": ("selection_rate",),
}

#: Anahideh et al.'s f1 to f16, in that order, and the rates that each compares between two groups.
SIGNED_RATES = {
    "average_abs_odds_diff": ("fpr", "tpr"),
    "error_diff": ("error_rate",),
    "error_ratio": ("error_rate",),
    "discovery_diff": ("false_discovery_rate",),
    "discovery_ratio": ("false_discovery_rate",),
    "fpr_diff": ("fpr",),
    "fpr_ratio": ("fpr",),
    "omission_diff": ("false_omission_rate",),
    "omission_ratio": ("false_omission_rate",),
    "disparate_impact": ("selection_rate",),
    "selection_diff": ("selection_rate",),
    "tpr_diff": ("tpr",),
    "fnr_diff": ("fnr",),
    "fnr_ratio": ("fnr",),
    "average_odds_diff": ("fpr", "tpr"),
    "precision_diff": ("precision",),
}

GAPS = tuple(GAP_RATES)
SIGNED = tuple(SIGNED_RATES)
#: What `audit` and a study work out from confusion counts.
AUDITED = OVERALL + GAPS + SIGNED

#: Fair at 1; every other gap and signed metric is fair at 0.
RATIOS = frozenset(name for name in AUDITED if name.endswith(("_ratio", "_impact")))
