"""The names of a study's metrics that confusion counts do not give, and which way is better."""

OF_SCORES = ("auc", "log_loss", "brier_score", "calibration_error")
SCORE_GAPS = tuple(f"{name}_difference" for name in OF_SCORES)
CHANGED = "changed_decisions"
#: Of the rows in each confusion cell, how many the whole model decided otherwise.
FLIPS = ("flipped_tp", "flipped_fp", "flipped_fn", "flipped_tn")

DESCRIBED = {
    name: {"kind": "gap" if name in SCORE_GAPS else "score", "greater_is_better": name == "auc"}
    for name in (*OF_SCORES, *SCORE_GAPS, CHANGED)
}
