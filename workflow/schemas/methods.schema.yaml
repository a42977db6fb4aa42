description: The options of the methods that make new trees. A pruner checks its own.
$defs:
  compress:
    description: As in fairtrim.compress. The budget and the groups come from the study.
    type: object
    additionalProperties: false
    properties:
      follow: {enum: [model, labels]}
      monotonic_cst: {type: object, additionalProperties: {enum: [-1, 0, 1]}}
      interaction_cst:
        anyOf:
          - enum: [no_interactions, pairwise]
          - {type: array, items: {type: array, items: {type: string}}}
      regrow: {type: boolean}
      constraints:
        type: object
        additionalProperties: {type: [number, array], items: {type: number}}
      confidence: {type: [number, "null"], exclusiveMinimum: 0.5, exclusiveMaximum: 1}
      optimize: {type: string}
      group_use: {enum: [choose, fit, predict]}
      test_size: {$ref: "config.schema.yaml#/$defs/share"}
      max_rows: {type: [integer, "null"], minimum: 1}
  retrain:
    type: object
    additionalProperties: false
    properties:
      levels: &levels
        description: It runs at those of the study's levels that are named here; by default at all.
        $ref: "config.schema.yaml#/properties/levels"
  distil: {type: object, additionalProperties: false}
  reseed:
    type: object
    additionalProperties: false
    properties:
      rows:
        description: The rows that the base model was fitted on, or all but the test rows.
        enum: [fit, all]
        default: fit
  thresholds:
    type: object
    additionalProperties: false
    properties:
      constraints: {$ref: "#/$defs/one_gap", default: {demographic_parity_difference: 0.02}}
      "on":
        description: Whose scores get the thresholds, a retrained small model's or the whole model's.
        enum: [retrain, base]
        default: retrain
      levels: *levels
  reductions:
    type: object
    additionalProperties: false
    properties:
      constraints: {$ref: "#/$defs/one_gap", default: {demographic_parity_difference: 0.02}}
  one_gap:
    description: One gap and its bound, or a list of bounds to sweep.
    type: object
    minProperties: 1
    maxProperties: 1
    additionalProperties: false
    properties:
      demographic_parity_difference: &bounds
        type: [number, array]
        exclusiveMinimum: 0
        exclusiveMaximum: 1
        items: {$ref: "config.schema.yaml#/$defs/share"}
      equal_opportunity_difference: *bounds
      equalized_odds_difference: *bounds
