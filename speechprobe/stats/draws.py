"""Posterior draws as a netCDF file that `arviz.from_netcdf` opens."""

from pathlib import Path

import xarray

from corpora.io.files import replacing
from speechprobe.stats.mixed import Posterior


def save_draws(posterior: Posterior, path: Path, labels: dict[str, str]) -> None:
    chains, draws, _ = posterior.draws.shape
    names = [term.replace("/", "_") for term in posterior.terms]  # HDF5 reserves "/"
    variables = {
        name: (("chain", "draw"), posterior.draws[:, :, index]) for index, name in enumerate(names)
    }
    dataset = xarray.Dataset(variables, {"chain": range(chains), "draw": range(draws)}, labels)
    with replacing(path) as scratch:
        dataset.to_netcdf(scratch, group="posterior", engine="h5netcdf")
