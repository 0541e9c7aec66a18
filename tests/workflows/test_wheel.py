import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path


def test_the_wheel_holds_the_models_templates_and_recipes(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")

    def run(*arguments):
        command = [sys.executable, "-m", "cariesight", *arguments, "--json"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        output = subprocess.check_output(command, cwd=tmp_path, env=environment)
        return json.loads(output.splitlines()[0])

    assert Path(run("models")["folder"]).is_relative_to(tmp_path)
    assert run("demo")["status"] == "analysed"
    assert (tmp_path / "site/cariesight/training/recipes/default.toml").exists()
