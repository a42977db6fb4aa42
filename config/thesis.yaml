# The thesis's experiment: five pruning methods at ten levels, on two tasks of the American
# Community Survey. The first run downloads four states' files into data/.
name: thesis
seed: 42

datasets:
  income:
    source: acs
    task: income
    year: 2018
    states: [CA, NY]
    sensitive: SEX
    sensitive_as_feature: true
  travel_time:
    source: acs
    task: travel_time
    year: 2014
    states: [WA, OR]
    sensitive: SEX
    sensitive_as_feature: true

splits: {scheme: shuffle, repeats: 10, folds: 5, test_size: 0.25, prune_on: train}

# The depth comes from the author's published script. One seed serves every split.
forest: {n_estimators: 100, max_depth: 3, min_samples_split: 10, max_features: sqrt, random_state: 42}

levels: [10, 20, 30, 40, 50, 60, 75, 80, 85, 90]

# `start` and `diagonal` make greedy and miqp choose as PyPruning does, which the thesis used.
methods:
  random: {}
  rank: {criterion: auc}
  greedy: {criterion: complementariness, start: first_class}
  cluster: {algorithm: kmeans, representative: accuracy}
  miqp: {pairwise: combined_error, diagonal: none}
