"""Programs that make the data files in the package. Run each as `python -m scripts.NAME`."""
