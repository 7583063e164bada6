"""Posterior draws as a netCDF file that `arviz.from_netcdf` opens."""

from pathlib import Path

import xarray

from corpora.files import replacing
from speechprobe.backend.stats.mixed import Posterior


def save_draws(posterior: Posterior, path: Path, labels: dict[str, str]) -> None:
    chains, draws, _ = posterior.draws.shape
    variables = {
        term.replace("/", "_"): (
            ("chain", "draw"),
            posterior.draws[:, :, index],
        )  # HDF5 reserves "/"
        for index, term in enumerate(posterior.terms)
    }
    dataset = xarray.Dataset(variables, {"chain": range(chains), "draw": range(draws)}, labels)
    with replacing(path) as scratch:
        dataset.to_netcdf(scratch, group="posterior", engine="h5netcdf")
