"""The Snakemake study: its configuration, its files and its jobs."""
