# The benchmark at full size: which method is best at each size and gap, and whom does it hurt?
# It is meant for a cluster, and needs `pip install fairlearn`.
#   snakemake --profile slurm --configfile config/full-benchmark.yaml
name: full-benchmark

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
  income: {source: acs, task: income, states: [CA, NY], sensitive: SEX}
  travel_time: {source: acs, task: travel_time, year: 2014, states: [WA, OR], sensitive: SEX}

# The corrected error is in proportion to the root of 1/splits + 1/3. With 20 splits it is within 8%
# of the least that any number could give.
splits: {repeats: 20}

# A tree of 32 leaves has 63 nodes, so every pruner has a model at every budget.
models:
  forest: {n_estimators: 100, max_leaf_nodes: 32}
  boosted: {estimator: hist_gradient_boosting, max_iter: 100}
budgets: [64, 256, 1024]

methods:
  random: {}
  greedy: {}
  greedy-refit: {method: greedy, refit_leaves: true}
  truncate: {method: config/plugins/truncate.py}
  compress: {}
  distil: {}
  retrain: {}
  reseed: {}

  fair: {constraints: &bounds {demographic_parity_difference: [0.01, 0.03, 0.06, 0.1]}, refit_leaves: true, group_use: predict}
  compress-bounded: {method: compress, constraints: *bounds, confidence: null, group_use: predict}
  thresholds: {constraints: *bounds}
  reductions: {constraints: *bounds}

metrics: [auc]
predictions: true
analysis:
  draw:
    datasets: [adult, bank, compas, hmda, income, travel_time]
    methods: [random, greedy, truncate, compress, distil, retrain, compress-bounded, thresholds]
