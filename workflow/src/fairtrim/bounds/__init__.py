"""Moving a score until its decisions keep some constraints on new rows.

**The problem.** Row i has a score sᵢ, and is selected (dᵢ = 1) if its score reaches a cut.
Selecting it saves an expected loss gᵢ. A rate, such as a group's selection rate or recall, is a
weighted mean of the decisions. We look for the decisions that

    maximise    Σ gᵢ·dᵢ
    such that   |rate(a) − rate(b)| ≤ bound   for every two groups a and b of each constraint.

A constraint may also bound a ratio of two rates, or a rate over all rows. For a regression, dᵢ is
the prediction itself, and the loss is its squared change.

**The solution's form.** By Lagrange duality, the best rule adds to the score a multiple of each
group's probability given the features (Menon and Williamson, 2018). A *head* estimates one such
probability, so the new score is

    s + heads·multipliers + shift,

and only these few numbers are tuned. They are tuned on heads that were fitted without the row that
they score, since those show how the rule treats new rows.

**The method.** `problem` turns each `Constraint` into `rates`. `tightening` decides how far inside
each bound to aim, and states that as a `band` around a common level. `search` minimises the loss
plus a price on every miss of a band (an exact penalty), and `meet` runs the whole. Nothing here
says that a constraint is met: only the certificate does.
"""
