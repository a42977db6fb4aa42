# `snakemake --profile slurm`. Your cluster's names go here, and nowhere else.

default-resources:
  # slurm_account: my-project     # unset: your default account
  # slurm_partition: batch        # unset: the cluster's default partition
  gpu_partition: gpu              # for the jobs that use a GPU, which exist only with `device: cuda`
  mem_mb: 2000
  runtime: 30

executor: slurm
jobs: 100                         # queued or running at a time
local-cores: 2                    # for the trivial rules, which stay on the submitting host
retries: 2                        # each with twice the memory and time
slurm-no-requeue: true            # or SLURM would start a dead node's job again, beside our retry
keep-going: true
latency-wait: 60
slurm-pass-command-as-script: true  # or the shell would expand a $ in a file's name
slurm-init-seconds-before-status-checks: 5
