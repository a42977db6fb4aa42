description: Models to write, each under models/<dataset>/<method>/<size>/.
type: array
items:
  type: object
  additionalProperties: false
  required: [dataset, method]
  properties:
    dataset:
      description: A dataset of the study.
      type: string
    model:
      description: A model's label; by default the study's first.
      type: string
    method:
      description: A method's label, or `base` for the unpruned forest.
      type: string
    level:
      description: One of the study's levels, or 0 for `base`.
      type: integer
    budget:
      description: In place of a level, one of the study's budgets.
      type: integer
    bound:
      description: For a method with a list of bounds, one of them.
      type: number
    split:
      description: The split whose forest it is, counted from 0.
      type: integer
      minimum: 0
      default: 0
    format:
      description: >-
        For a forest, skops (the default) or onnx, which needs the extra of that name. For
        `compress`, `distil`, and `retrain` at a budget, json.
      enum: [skops, onnx, json]
