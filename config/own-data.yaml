# A study of a table of your own: snakemake --cores 2 --configfile config/own-data.yaml
# It runs as it stands in a checkout, on the raw German Credit file. Put your table in its place.
# docs/reference/tables.md explains every key.
name: own-data

datasets:
  credit:
    source: file
    path: workflow/src/fairtrim/data/builtin/uci/german.data.xz
    # Only a file without a header needs `columns`.
    columns: [account, months, history, purpose, amount, savings, employed, rate, status,
              guarantor, residence, property, age, plans, housing, credits, job, dependents,
              telephone, foreign, risk]
    target: risk
    positive: 1
    sensitive:
      column: status
      groups: {female: A92, male: [A91, A93, A94]}
    privileged: male
    audit_by: {column: age, cuts: [26]}
    drop: [telephone]

splits: {repeats: 2, folds: 5}
forest: {n_estimators: 100, max_depth: 8}
levels: [50, 75, 90]

methods:
  random: {}
  rank: {}
  greedy: {}
