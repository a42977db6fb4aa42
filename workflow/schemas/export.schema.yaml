description: Models to write, each under models/<dataset>/<method>/<level>/.
type: array
items:
  type: object
  additionalProperties: false
  required: [dataset, method, level]
  properties:
    dataset:
      description: A dataset of the study.
      type: string
    method:
      description: A method's label, or `base` for the unpruned forest.
      type: string
    level:
      description: One of the study's levels, or 0 for `base`.
      type: integer
    split:
      description: The split whose forest it is, counted from 0.
      type: integer
      minimum: 0
      default: 0
    format:
      description: skops, or onnx, which needs the extra of that name.
      enum: [skops, onnx]
      default: skops
