"""How far half precision moves the logits and slopes of a finished float32 run.

A CPU multiplies half-precision matrices too slowly, so there each product is taken as a GPU takes
it: from half-precision inputs, summed in float32, and rounded to half precision.
"""

import argparse
import shutil
import tempfile
from contextlib import nullcontext
from pathlib import Path

import torch
from torch.nn import functional

import speechprobe
from benchmarks.agreement import print_agreement

PRODUCTS = {functional.linear, functional.conv1d, functional.scaled_dot_product_attention}


class ProductsInFloat32(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        def widened(value):
            return value.float() if torch.is_tensor(value) and value.is_floating_point() else value

        if function not in PRODUCTS:
            return function(*args, **kwargs or {})
        options = {name: widened(value) for name, value in (kwargs or {}).items()}
        return function(*map(widened, args), **options).to(args[0].dtype)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run of one model")
    parser.add_argument("--dtype", nargs="+", default=["float16", "bfloat16", "bfloat16-mixed"])
    arguments = parser.parse_args()
    for dtype in arguments.dtype:
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(arguments.run, Path(scratch, "run"))
            with nullcontext() if torch.cuda.is_available() else ProductsInFloat32():
                speechprobe.run(until="probe", out=copy, dtype=dtype, control="none")
            print(dtype)
            print_agreement(arguments.run, copy)


if __name__ == "__main__":
    main()
