description: One dataset. docs/reference/datasets.md and docs/reference/tables.md explain the keys.
type: object
additionalProperties: false
required: [source]
properties:
  source:
    description: A built-in source, or `file` for a table of your own.
    enum: [adult, german, compas, bank, acs, file]

  # Every source
  sensitive:
    description: The column that makes the groups, or several to cross.
    type: [string, object, array]
    minItems: 1
    additionalProperties: false
    required: [column]
    properties: &attribute
      column:
        description: The column's name.
        type: string
      cuts:
        description: The numbers at which a new group starts.
        type: [number, array]
        minItems: 1
        uniqueItems: true
        items: {type: number}
      groups:
        description: The values to keep, or for each new group's name the values that it merges.
        type: [array, object]
        minItems: 1
        minProperties: 1
        items: &value {type: [string, number, boolean]}
        additionalProperties:
          type: [string, number, boolean, array]
          minItems: 1
          items: *value
      others:
        description: The name of one group for all the values that `groups` leaves out.
        type: string
    dependentRequired: {others: [groups]}
    items: &one_attribute
      type: [string, object]
      additionalProperties: false
      required: [column]
      properties: *attribute
      dependentRequired: {others: [groups]}
  attributes:
    description: With several sensitive columns, whose gaps count. Their crossing's by default.
    enum: [crossed, each, both]
  privileged:
    description: The group that signed gaps compare with; for crossed columns, one value of each.
    type: [string, number, boolean, array]
    minItems: 1
    items: *value
  reference:
    description: For a sensitive column, the group that limits on gaps compare its others with.
    type: object
    minProperties: 1
    propertyNames: {type: string}
    additionalProperties: *value
  compare:
    description: For a sensitive column, the only groups that limits on gaps compare.
    type: object
    minProperties: 1
    propertyNames: {type: string}
    additionalProperties:
      type: [string, number, boolean, array]
      minItems: 1
      items: *value
  favorable_label:
    description: The outcome that people want, as a value of the target or as the label 0 or 1.
    type: [string, number, boolean]
  group_use:
    description: What methods may use the groups for. predict if sensitive_as_feature is set, else fit.
    enum: [choose, fit, predict]
  min_group_size:
    description: A group with fewer rows than this among those scored is left out of the gaps.
    type: integer
    minimum: 1
  decision_threshold:
    description: The probability from which a prediction is positive.
    type: number
    exclusiveMinimum: 0
    maximum: 1
  sensitive_as_feature:
    description: Whether the sensitive columns stay among the features. False for a file, else true.
    type: boolean
  audit_by:
    description: Further attributes, written like `sensitive`, on each of which the forests are scored.
    type: [string, object, array]
    additionalProperties: false
    required: [column]
    properties: *attribute
    dependentRequired: {others: [groups]}
    items: *one_attribute
  split_by:
    description: Rows that agree in these columns stay on one side of every split.
    type: [string, array]
    minItems: 1
    items: {type: string}
  positive:
    description: The target's value or values that are label 1, or bounds on it.
    type: [string, number, boolean, array, object]
    minItems: 1
    items: *value
    minProperties: 1
    additionalProperties: false
    properties: &bounds
      above:
        description: Greater than this number or date.
        not: &no_bound {type: [boolean, array, object, "null"]}  # YAML's dates have no JSON type
      at_least: {description: This number or date or a greater one., not: *no_bound}
      below: {description: Less than this number or date., not: *no_bound}
      at_most: {description: This number or date or a lesser one., not: *no_bound}
      not:
        description: Any value but this one or these.
        type: [string, number, boolean, array]
        items: *value
  where:
    description: For each column, the condition that a row must meet, written like `positive`.
    type: object
    propertyNames: {type: string}
    additionalProperties: &condition
      type: [string, number, boolean, array, object]
      minItems: 1
      items: *value
      minProperties: 1
      additionalProperties: false
      properties: *bounds
  test_where:
    description: The rows that meet all these conditions are the test rows of every split.
    type: object
    minProperties: 1
    propertyNames: {type: string}
    additionalProperties: *condition
  features:
    description: The only columns that may become features.
    type: [string, array]
    minItems: 1
    items: {type: [string, integer]}
  drop:
    description: Columns that are not features.
    type: [string, array]
    items: {type: [string, integer]}
  categorical:
    description: Columns whose values are categories, even where they look like numbers or dates.
    type: [string, array]
    items: {type: [string, integer]}

  # file (`target` also for compas)
  path:
    description: The file, or several with the same columns, relative to the working directory.
    type: [string, array]
    minLength: 1
    minItems: 1
    items: {type: string, minLength: 1}
  target:
    description: The column that the label comes from.
    type: string
  member:
    description: The file to read inside a zip archive.
    type: string
  sheet:
    description: The name of the sheet to read in a workbook.
    type: [string, integer]
  columns:
    description: The names of the columns, for a file without a header.
    type: array
    minItems: 2
    items: {type: string}
  delimiter:
    description: The character between cells. Detected by default.
    type: string
    pattern: "^([^\"\\r\\n]|\\\\t)$"
  decimal:
    description: The decimal mark. Detected by default.
    enum: [".", ","]
  date_format:
    description: How dates are written, such as "%d/%m/%Y". Detected by default.
    type: string
    pattern: "%"
  skip_rows:
    description: The number of lines above the header. Detected by default.
    type: integer
    minimum: 0
  encoding:
    description: The text encoding, such as cp1252 or utf-16. UTF-8 by default.
    type: string
  na_values:
    description: Further marks for a missing value, such as "?" or -999.
    type: [string, number, array]
    items: {type: [string, number]}

  # acs (`base_url` also for compas and bank)
  task:
    description: One of folktables' prediction tasks, such as income (the default), or a Python file that defines a BasicProblem.
    type: string
  states: &states
    description: Postal codes such as CA, or `all` for the 50 states and Puerto Rico.
    type: [string, array]
    minItems: 1
    items: {type: string}
  year: &years
    description: The survey year, or several. 2018 by default.
    type: [integer, array]
    minimum: 2014
    maximum: 2099
    minItems: 1
    items: {type: integer, minimum: 2014, maximum: 2099}
  test_states:
    <<: *states
    description: Other states, whose persons are the test rows of every split.
  test_year:
    <<: *years
    description: Another year or several, whose persons are the test rows of every split.
  horizon:
    description: The survey's period. 1-Year by default.
    enum: [1-Year, 5-Year]
  threshold:
    description: The cut-off of a task whose label comes from a number.
    type: number
  per_state:
    description: Make one dataset of each state.
    type: boolean
  per_year:
    description: Make one dataset of each year.
    type: boolean
  base_url:
    description: The address of a mirror to download from.
    type: string
    pattern: "^https?://"
