"""Set cariesight up in a virtual environment beside this file, and run it.

python start.py                      analyse a drawn sample
python start.py IMAGE... [OPTIONS]   analyse your images into results/
python start.py --test [OPTIONS]     run the tests
"""

import os
import subprocess
import sys
from pathlib import Path

HOME = Path(__file__).resolve().parent
ENVIRONMENT = HOME / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extra: str) -> None:
    """Install once, and again when the dependencies change; otherwise no network is needed."""
    stamp = ENVIRONMENT / f"installed{extra}"
    wanted = b"".join((HOME / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}. This happens once.", file=sys.stderr)
    create = [sys.executable, "-m", "venv", ENVIRONMENT]
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", f".{extra}"]
    if any(subprocess.call(step, cwd=HOME, stdout=sys.stderr) for step in (create, pip)):
        sys.exit("The installation failed; see above. It needs Python 3.11 or later.")
    stamp.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["--test"]:
        install("[dev]")
        # A process for each core, and so one thread for each process.
        shared = ["-n", "logical", "--maxprocesses", "4", "--dist", "loadfile"]
        tests = [PYTHON, "-m", "pytest", *shared, *arguments[1:]]
        return subprocess.call(tests, cwd=HOME, env=os.environ | {"OMP_NUM_THREADS": "1"})
    install("")
    job = ["detect", "--out", "results", *arguments] if arguments else ["demo"]
    return subprocess.call([PYTHON, "-m", "cariesight", *job])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
