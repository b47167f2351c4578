"""Builds the page builder. FANFOLD_CHECKED_BUILD=1 turns its bounds checks on."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

checked = os.environ.get("FANFOLD_CHECKED_BUILD") == "1"
# The sanitizer checks the indexes of C arrays. Trapping spares it a runtime library.
checks = ["-O0", "-fsanitize=bounds", "-fsanitize-undefined-trap-on-error"]

setup(
    ext_modules=cythonize(
        [
            Extension(
                f"fanfold_hotpath.{path.stem}",
                [str(path)],
                define_macros=[("FANFOLD_CHECKED", str(int(checked)))],
                # Debug information and -O3 would double the time that an install takes.
                extra_compile_args=[
                    *(checks if checked else ["-O2"]),
                    "-g0",
                    "-Wno-unused-function",
                ],
            )
            for path in sorted(Path("hotpath/fanfold_hotpath").glob("*.pyx"))
        ],
        include_path=["hotpath"],
        # Cython does not notice a change of directives, so each build has C files of its own.
        build_dir="build/checked" if checked else "build/fast",
        compiler_directives={
            "language_level": 3,
            "boundscheck": checked,
            "nonecheck": True,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "binding": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
