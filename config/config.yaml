# The default study. It needs no network. docs/reference/configuration.md explains every key.
name: default
seed: 42

datasets:
  adult: {source: adult, sensitive: sex}
  german: {source: german, sensitive: sex}

splits: {scheme: shuffle, repeats: 10, test_size: 0.25, prune_on: holdout}
forest: {n_estimators: 100, max_depth: 8, min_samples_split: 10}
levels: [10, 20, 30, 40, 50, 60, 75, 80, 85, 90]   # percent of the trees removed
budgets: [512]                                     # nodes

methods:
  random: {}
  rank: {criterion: auc}
  greedy: {criterion: complementariness}
  cluster: {algorithm: kmeans}
  miqp: {pairwise: combined_error}
  fair: {constraints: {demographic_parity_difference: 0.02}, refit_leaves: true}
  compress: {}
  retrain: {levels: [90]}

# Which fairness metrics to watch. A small run: config/representative.yaml has the paper's size.
# Add the model `subforest` to see which of them move together under pruning.
representative: {models: [logit], n_models: 200, n_rounds: 5}
