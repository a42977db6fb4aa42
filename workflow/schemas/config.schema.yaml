$schema: https://json-schema.org/draft/2020-12/schema
description: A fairtrim study.
type: object
additionalProperties: false
required: [datasets]
properties:
  name:
    description: Results go to results/<name>/.
    $ref: "#/$defs/name"
    default: study
  seed:
    description: Every job's seed derives from this and from the job's own wildcards.
    type: integer
    default: 42
  datasets:
    description: The tables to study, by name.
    type: object
    minProperties: 1
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: dataset.schema.yaml}
  data_dir:
    description: Where downloads are kept, and where files fetched by hand are looked for.
    type: string
    default: data
  device:
    description: With cuda, the jobs that can use a GPU ask for one.
    enum: [cpu, cuda]
    default: cpu
  splits:
    description: How rows are divided. There are repeats × folds splits.
    type: object
    additionalProperties: false
    default: {}
    properties:
      scheme:
        description: Independent shuffles, or folds that test every row once per repeat.
        enum: [shuffle, kfold]
        default: shuffle
      repeats: {description: Rounds of folds., type: integer, minimum: 1, default: 10}
      folds:
        description: Splits per repeat; 5 for kfold and 1 for shuffle unless given.
        type: integer
        minimum: 1
      test_size:
        description: The share of test rows of a shuffle.
        type: number
        exclusiveMinimum: 0
        exclusiveMaximum: 1
      prune_on:
        description: A third of the training rows kept from the forest, its own rows, or those out of bag.
        enum: [holdout, train, oob]
        default: holdout
  forest:
    description: The kind of forest, and scikit-learn's parameters for it.
    type: object
    additionalProperties: false
    default: {}
    properties:
      estimator: {enum: [random_forest, extra_trees], default: random_forest}
      n_estimators: {type: integer, minimum: 1, maximum: 10000, default: 100}
      criterion: {enum: [gini, entropy, log_loss]}
      max_depth: {type: [integer, "null"], minimum: 1}
      min_samples_split:
        anyOf: [{type: integer, minimum: 2}, {$ref: "#/$defs/share"}]
      min_samples_leaf: {$ref: "#/$defs/count_or_share"}
      min_weight_fraction_leaf: {type: number, minimum: 0, maximum: 0.5}
      max_features:
        anyOf: [{enum: [sqrt, log2, null]}, {$ref: "#/$defs/count_or_share"}]
      max_leaf_nodes: {type: [integer, "null"], minimum: 2}
      min_impurity_decrease: {type: number, minimum: 0}
      bootstrap: {type: boolean}
      max_samples:
        anyOf: [{type: "null"}, {$ref: "#/$defs/count_or_share"}]
      class_weight:
        anyOf:
          - enum: [balanced, balanced_subsample, null]
          - type: object
            propertyNames: {enum: ["0", "1"]}
            additionalProperties: {type: number, exclusiveMinimum: 0}
      ccp_alpha: {type: number, minimum: 0}
      random_state:
        description: One seed for the forests of all splits. By default each split has its own.
        type: [integer, "null"]
        minimum: 0
        maximum: 4294967295
  models:
    description: Each label's model, with the keys of `forest` or those of a boosted estimator.
    type: object
    minProperties: 1
    propertyNames: {$ref: "#/$defs/label"}
    additionalProperties:
      type: [object, "null"]
      properties:
        estimator:
          enum: [random_forest, extra_trees, gradient_boosting, hist_gradient_boosting, xgboost, lightgbm]
  levels:
    description: Percent of the trees removed. With neither levels nor budgets, the thesis's ten.
    type: array
    uniqueItems: true
    items: {type: integer, minimum: 0, maximum: 99}
  budgets:
    description: Sizes in nodes, decisions and leaves together.
    type: array
    uniqueItems: true
    items: {type: integer, minimum: 3, maximum: 100000000}
    default: []
  metrics:
    description: Python files that each define a metric, and built-in metrics to analyse as well.
    type: array
    uniqueItems: true
    items: {type: string}
    default: []
  methods:
    description: Each label's options. `method` is a name or a Python file, by default the label.
    type: object
    minProperties: 1
    propertyNames: {$ref: "#/$defs/label"}
    default: {random: {}, rank: {}, greedy: {}, cluster: {}, miqp: {}}
    additionalProperties:
      type: [object, "null"]
      properties:
        method: {type: string}
        resources:
          description: What this method's jobs ask of the cluster.
          type: object
          additionalProperties: false
          properties:
            threads: {type: integer, minimum: 1}
            mem_mb: {type: integer, minimum: 1}
            runtime: {description: Minutes., type: integer, minimum: 1}
  predictions:
    description: Write each person's score and decision by each model, and find who flips again and again.
    type: boolean
    default: false
  analysis: {$ref: analysis.schema.yaml, default: {}}
  representative:
    anyOf: [{type: "null"}, {$ref: representative.schema.yaml}]
    default: null
  export: {$ref: export.schema.yaml, default: []}

$defs:
  name:
    description: a name that can be a folder's, so with no slash, brace, <word> or leading dot
    type: string
    pattern: '^(?!.*<\w+>)[^./\\{}\s][^/\\{}\x00-\x1f]{0,99}$'
  label:
    description: a label has up to 80 characters, and starts with no dot or space
    type: string
    pattern: '^[^.\s][^\x00-\x1f]{0,79}$'
  share: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
  count_or_share:
    anyOf: [{type: integer, minimum: 1}, {$ref: "#/$defs/share"}]
