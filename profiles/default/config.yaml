# Snakemake loads this for every run, also on top of `--profile slurm`: keep to what suits both.
cores: all
rerun-incomplete: true
scheduler: greedy
