import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"


@pytest.mark.slow
def test_the_tutorial_trains_a_detector(demo_folder, tmp_path):
    shutil.copytree(demo_folder, tmp_path / "footage")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL):
        if language == "python":
            (tmp_path / "train.py").write_text(block)
        else:
            done = subprocess.run(["bash", "-ec", block], cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            printed += done.stdout

    assert (tmp_path / "found.jpg").exists()
    assert {"cat", "cup"} <= set(torch.load(tmp_path / "detector.pt")["classes"])
    (precision,) = re.findall(r"IoU=0.50 .* = ([\d.]+)", printed)
    assert float(precision) > 0.3
