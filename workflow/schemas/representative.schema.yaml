description: >-
  Find the few of the sixteen signed metrics that stand for the rest, per dataset and model. Left
  out or null, the study does not run it. docs/reference/representative-metrics.md explains the method.
type: object
additionalProperties: false
properties:
  datasets:
    description: The datasets to run it on; by default all of the study's.
    type: [array, "null"]
    minItems: 1
    uniqueItems: true
    items: {type: string}
    default: null
  models:
    description: >-
      The kinds of classifier to sample. `subforest` takes random subsets of the trees of the
      study's `forest`.
    type: array
    minItems: 1
    uniqueItems: true
    items: {enum: [logit, svm, knn, nn, rf, subforest]}
    default: [logit, subforest]
  n_models:
    description: The classifiers sampled in each round.
    type: integer
    minimum: 3
    default: 1000
  n_rounds:
    description: The rounds, each with a split of its own. An error needs at least two.
    type: integer
    minimum: 1
    default: 30
  rounds_per_job:
    description: The rounds that one job runs. It changes no result.
    type: integer
    minimum: 1
    default: 5
  sample_size:
    description: The training rows of one sampled classifier.
    type: integer
    minimum: 10
    default: 500
  test_size:
    description: The share of the rows on which a round measures its classifiers.
    type: number
    exclusiveMinimum: 0
    exclusiveMaximum: 1
    default: 0.25
  n_trees:
    description: The trees of one `subforest`; by default a tenth of the forest's.
    type: [integer, "null"]
    minimum: 1
    default: null
  threshold:
    description: The correlation from which a representative stands for another metric.
    type: number
    exclusiveMinimum: 0
    maximum: 1
    default: 0.9
  absolute:
    description: Compare |r| with the threshold, so that a metric also stands for its mirror image.
    type: boolean
    default: false
  exact:
    description: Find the fewest representatives exactly, and not by random pivots.
    type: boolean
    default: false
