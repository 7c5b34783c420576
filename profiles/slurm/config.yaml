# snakemake --profile profiles/slurm all  (docs/cluster.md)
executor: slurm
jobs: 50
cores: 1000  # over all jobs at once
local-cores: 2  # for downloads, which run where you start Snakemake
latency-wait: 60

# Your site's names, if it has no defaults:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

# If the cluster keeps no accounts, so that sacct does not work:
# slurm-status-command: squeue

# To train and score on GPUs:
# set-resources:
#   train: {gpu: 1}
#   score: {gpu: 1}
