"""Where the costly work runs: in this process, on each GPU, on a cluster or in a job array."""
