# Pruners, compress and the baselines at equal sizes, on eight pairs of a table and an attribute.
# The first run downloads COMPAS and four states' census files into data/.
#   snakemake --configfile config/benchmark.yaml
name: benchmark

datasets:
  german-age: {source: german, sensitive: age}
  compas-race: {source: compas, sensitive: race}
  compas-sex: {source: compas, sensitive: sex}
  income-sex: {source: acs, task: income, states: [HI], sensitive: SEX}
  income-race:
    source: acs
    task: income
    states: [DE]
    sensitive: {column: RAC1P, groups: {white: white}, others: not white}
  travel-sex: {source: acs, task: travel_time, states: [SD], sensitive: SEX}
  employment-sex: {source: acs, task: employment, states: [WY], sensitive: SEX}
  coverage-disability: {source: acs, task: public_coverage, states: [HI], sensitive: DIS}

# Enough to rank the methods over the datasets. A paired test on one dataset needs far more.
splits: {repeats: 3}

# A tree of 32 leaves has 63 nodes, so every pruner has a model at every budget.
models:
  forest: {n_estimators: 100, max_leaf_nodes: 32}
  boosted: {estimator: hist_gradient_boosting, max_iter: 100}
budgets: [64, 256, 1024]

methods:
  random: {}
  rank: {}
  greedy: {}
  cluster: {}
  miqp: {}
  l1: {}
  greedy-refit: {method: greedy, refit_leaves: true}
  compress: {follow: labels}
  retrain: {}

  # These keep one bound, on average on new rows. As their baselines do, they may decide by the group.
  fair: {constraints: &bound {demographic_parity_difference: 0.03}, refit_leaves: true, group_use: predict}
  compress-bounded: {method: compress, follow: labels, constraints: *bound, confidence: null, group_use: predict}
  thresholds: {constraints: *bound}
  reductions: {constraints: *bound}

metrics: [auc]
analysis:
  draw:
    datasets: [income-sex, compas-race]
    methods: [random, greedy, compress, retrain, fair, compress-bounded, thresholds, reductions]
