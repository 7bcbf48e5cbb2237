"""Runs one peer's twins for harness/python.R:  worker.py PEER TWINS_FOLDER CACHE_FOLDER"""

import importlib
import os
import sys
import time

import numpy as np


class Library:
    """How a library holds arrays, and how to wait for it."""

    def place(self, array):
        return array

    def wait(self, result):
        pass

    def fetch(self, array):
        return array

    def renew(self, output):
        return output


class Numba(Library):
    def __init__(self, cache, fastmath):
        os.environ["NUMBA_CACHE_DIR"] = cache
        import numba
        import numba_options

        numba_options.fastmath = fastmath
        self.module = numba

    def renew(self, output):
        return np.zeros(output.shape, output.dtype, order="F")


class Jax(Library):
    def __init__(self, platform):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The other contenders need room.
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_platforms", platform)
        self.module = jax
        self.place = jax.device_put
        self.wait = jax.block_until_ready


class CuPy(Library):
    def __init__(self):
        import cupy

        self.module = cupy
        self.place = cupy.asarray
        self.fetch = cupy.asnumpy

    def wait(self, result):
        self.module.cuda.runtime.deviceSynchronize()


class NumbaCuda(Library):
    def __init__(self):
        import numba
        from numba import cuda

        self.module = numba
        self.place = cuda.to_device
        self.wait = lambda result: cuda.synchronize()

    def fetch(self, array):
        return array.copy_to_host()


LIBRARIES = {
    "Numba": lambda cache: Numba(cache, fastmath=False),
    "Numba fastmath": lambda cache: Numba(cache, fastmath=True),
    "JAX": lambda cache: Jax("cpu"),
    "JAX GPU": lambda cache: Jax("cuda"),
    "CuPy": lambda cache: CuPy(),
    "numba-cuda": lambda cache: NumbaCuda(),
}


class Worker:
    """Each public method is a request. It takes words, and returns a list of them."""

    def __init__(self, library):
        self.library = library

    def version(self):
        module = self.library.module
        return [f"{module.__name__} {module.__version__}"]

    def load(self, module, name, fresh_output, *arguments):
        self.arguments = self.result = None  # Makes room.
        self.twin = getattr(importlib.import_module(module), name)
        self.fresh_output = fresh_output == "TRUE"
        self.arguments = [self._read(argument) for argument in arguments]
        return []

    def time(self, calls):
        twin, arguments, library = self.twin, self.arguments, self.library
        start = time.perf_counter()
        for _ in range(int(calls)):
            if self.fresh_output:
                arguments[-1] = library.renew(arguments[-1])
            result = twin(*arguments)
            library.wait(result)
        seconds = time.perf_counter() - start
        self.result = arguments[-1] if result is None else result
        return [repr(seconds)]

    def save(self, stem):
        parts = self.result if isinstance(self.result, (tuple, list)) else [self.result]
        paths = [f"{stem}-{k}" for k in range(len(parts))]
        for part, path in zip(parts, paths):
            np.asarray(self.library.fetch(part), np.float64).ravel(order="F").tofile(path)
        return paths

    def _read(self, description):
        dtype, shape, path = description.split(" ", 2)
        values = np.fromfile(path, dtype)
        if not shape:
            return values[0] if dtype == "float32" else values.item()
        return self.library.place(values.reshape([int(n) for n in shape.split("x")], order="F"))


def main(peer, twins, cache):
    replies, sys.stdout = sys.stdout, sys.stderr
    sys.path.insert(0, twins)
    worker = Worker(LIBRARIES[peer](cache))
    for line in sys.stdin:
        request, *words = line.rstrip("\n").split("\t")
        try:
            reply = ["ok", *getattr(worker, request)(*words)]
        except Exception as error:  # One twin's failure must not end the others' runs.
            reply = ["error", " ".join(f"{type(error).__name__}: {error}".split())]
        print(*reply, sep="\t", file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
