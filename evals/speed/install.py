"""How large is an install, and does it remember?

Run it with `python evals/speed/install.py WHAT`, where WHAT is anything that pip takes, such as a wheel or a git URL.
It is installed into a new virtual environment, where `threadkeep demo` then runs, away from any checkout.
"""

import argparse
import os
import subprocess
import venv
from pathlib import Path
from tempfile import TemporaryDirectory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", help="what to give to pip install")
    parser.add_argument("--size-only", action="store_true", help="do not run the demo")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "venv")
        venv.create(folder, with_pip=True, symlinks=True)
        empty = _megabytes(folder)
        subprocess.run([folder / "bin/pip", "install", "--quiet", arguments.what], check=True)
        size = _megabytes(folder)
        print(f"The install adds {size - empty:.0f} MB. With pip's own files, the environment has {size:.0f} MB.")
        if not arguments.size_only:
            env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
            subprocess.run([folder / "bin/threadkeep", "demo"], cwd=scratch, env=env, check=True)


def _megabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir()) / 1e6


if __name__ == "__main__":
    main()
