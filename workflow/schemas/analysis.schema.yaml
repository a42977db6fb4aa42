description: What the statistics, figures and report compare. docs/reference/statistics.md has the formulas.
type: object
additionalProperties: false
default: {}
properties:
  reference:
    description: >-
      The label of the method that the others must beat. By default the study's random pruner;
      without one, the comparisons with a reference are left out.
    type: [string, "null"]
    default: null
  score:
    description: >-
      The measure of predictive quality that is set against the gaps: accuracy, balanced_accuracy,
      a metric such as auc or log_loss, or the name of your own.
    type: string
    default: accuracy
  gaps:
    description: >-
      The gaps that verdicts, ANOVA and figures cover. A signed metric counts by its size, |D| or
      |log R|. A metric such as auc_difference, or your own, counts as it is.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: string}
    default:
      - demographic_parity_difference
      - equalized_odds_difference
      - predictive_parity_difference
  tolerances:
    description: >-
      By metric name, how far the score may fall (default 0.005) or a gap grow (default 0.01) at
      a safe level.
    type: object
    additionalProperties: {type: number, exclusiveMinimum: 0}
    default: {}
  permutations:
    description: Permutations per ANOVA. The smallest possible p-value is 1/(permutations + 1).
    type: integer
    minimum: 1
    default: 10000
  draw:
    description: What the figures show. Tables, verdicts and the explorer cover the whole study.
    type: object
    additionalProperties: false
    default: {}
    properties:
      datasets:
        description: The datasets to draw; by default the first four. An empty list draws nothing.
        type: [array, "null"]
        uniqueItems: true
        items: {type: string}
        default: null
      methods:
        description: The methods to draw, at most eight; by default the reference, compress, retrain and the first others.
        type: [array, "null"]
        minItems: 1
        maxItems: 8
        uniqueItems: true
        items: {type: string}
        default: null
