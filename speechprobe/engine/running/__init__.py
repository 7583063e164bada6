"""Where jobs run: on this machine's cores and GPUs, on a cluster, or as a job array."""
