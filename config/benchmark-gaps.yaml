# The benchmark at full size: which method is most accurate at each gap? It needs fairlearn.
#   snakemake --configfile config/benchmark-gaps.yaml
name: benchmark-gaps

datasets:
  adult: {source: adult, sensitive: sex}
  bank: {source: bank, sensitive: age}
  compas: {source: compas, sensitive: race}
  income: {source: acs, task: income, states: [CA, NY], sensitive: SEX}
  travel_time:
    source: acs
    task: travel_time
    states: [DE, HI, ID, ME, MT, NE, NH, NM, ND, RI, SD, VT, WV, WY]
    sensitive: SEX

splits: {repeats: 5}
forest: {n_estimators: 100, max_leaf_nodes: 32}
budgets: [256]

methods:
  retrain: {}

  # These may decide by the group, or by a stand-in for it.
  thresholds: {constraints: &bounds {demographic_parity_difference: [0.01, 0.04, 0.08]}}
  reductions: {constraints: *bounds}
  compress-predict:
    {method: compress, follow: labels, constraints: *bounds, confidence: null, group_use: predict}
  fair-predict: {method: fair, refit_leaves: true, constraints: *bounds, group_use: predict}

  # These may not, and they keep the forest's selection rate.
  compress-fit:
    {method: compress, follow: labels, constraints: *bounds, confidence: null, group_use: fit}
  fair-fit: {method: fair, refit_leaves: true, constraints: *bounds, group_use: fit}

analysis:
  reference: retrain
  draw: {datasets: [adult, income]}
