import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_tutorials_python_runs_and_its_assertions_hold(monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"), re.DOTALL)
    assert len(blocks) == 4
    monkeypatch.chdir(ROOT)
    exec("\n".join(blocks), {})
