# The benchmark at full size: which method is best at each size, and whom does it hurt?
#   snakemake --configfile config/benchmark-sizes.yaml
name: benchmark-sizes

datasets:
  adult: {source: adult, sensitive: sex}
  bank: {source: bank, sensitive: age}
  compas: {source: compas, sensitive: race}
  # US mortgages from the public HMDA data, as prepared by Patrick Hall (jphall663/GWU_rml, CC BY
  # 4.0). It is not downloaded. Save it with its ten features, `high_priced`, and the applicant's
  # `race`, `ethnicity`, `sex` and `age`; or delete this entry.
  hmda:
    source: file
    path: data/hmda_high_priced.parquet
    target: high_priced
    sensitive: {column: race, groups: [White, Black]}
    privileged: White
    drop: [ethnicity, sex, age]
    decision_threshold: 0.2  # one loan in ten is high-priced, and hardly any reaches 0.5
  income: {source: acs, task: income, states: [CA, NY], sensitive: SEX}
  travel_time:
    source: acs
    task: travel_time
    states: [DE, HI, ID, ME, MT, NE, NH, NM, ND, RI, SD, VT, WV, WY]
    sensitive: SEX

splits: {repeats: 10}

# A tree of 32 leaves has 63 nodes, so every pruner has a model at every budget.
models:
  forest: {n_estimators: 100, max_leaf_nodes: 32}
  boosted: {estimator: hist_gradient_boosting, max_iter: 100}
budgets: [64, 256]

methods:
  random: {}
  greedy: {}
  greedy-refit: {method: greedy, refit_leaves: true}
  truncate: {method: config/plugins/truncate.py}
  compress: {}
  compress-labels: {method: compress, follow: labels}
  distil: {}
  retrain: {}
  reseed: {}

metrics: [auc]
predictions: true
analysis:
  score: auc  # accuracy says little where the threshold is not 0.5
  draw:
    datasets: [adult, hmda]
    methods: [random, greedy, greedy-refit, truncate, compress, compress-labels, distil, retrain]
