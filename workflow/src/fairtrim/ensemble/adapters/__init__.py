"""One module per library, named after the package that defines its models.

A module defines three functions:

- `read(model, X) -> TreeModel`, where `X` is a few rows as the model takes them. Its
  `contract` holds what the model's settings promise: see `contract.declared`;
- `task(model) -> Task`, the classes and class weights, without reading the trees;
- `scores(model, X)`, the library's own predictions, which `read` is checked against.

A library that can also grow forests adds `is_forest(model)`, so that messages name them rightly.
One that insists on pandas categories adds `n_pandas_categories(model)`, and is then given them.
CatBoost stores its categories as hashes, and not all its trees can be read. Its adapter adds
`decoded(model)`, the `CatBoostModel` that says more.
"""
