# The experiment of Anahideh, Nezami and Asudeh: which fairness metrics stand for the others?
#   snakemake representative --cores 8 --configfile config/representative.yaml
# That target prunes nothing. The first run downloads COMPAS and Bank Marketing into data/.
name: representative
seed: 42
device: cpu  # or cuda, for logit, svm, knn and nn

datasets:
  compas: {source: compas, sensitive: race}
  adult: {source: adult, sensitive: sex}
  german_sex: {source: german, sensitive: sex}
  german_age: {source: german, sensitive: age}
  bank: {source: bank, sensitive: age}

representative:
  models: [logit, svm, knn, rf, nn]
  n_models: 1000
  n_rounds: 30
  rounds_per_job: 5
  threshold: 0.9
