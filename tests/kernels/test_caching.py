import os
import stat
import subprocess
import sys

from recommender import folders

CALL = "from made.outer import f; print(f(1), sum(f.stats.cache_hits.values()))"
OUTER = "from recommender.kernels.compiler import kernel\nfrom .middle import STEP\n@kernel\ndef f(x): return x + STEP"


def package(folder):
    (made := folder / "made").mkdir()
    for name, text in {"outer": OUTER, "middle": "from made.inner import STEP", "inner": "STEP = 1"}.items():
        (made / f"{name}.py").write_text(text)
    return made


def answer_and_hits(folder, **environment):
    return subprocess.check_output([sys.executable, "-B", "-c", CALL], cwd=folder, env=environment, text=True).split()


def test_a_kernel_is_compiled_again_when_anything_that_it_imports_changes(tmp_path):
    made = package(tmp_path)
    assert answer_and_hits(tmp_path) == ["2", "0"]
    (made / "inner.py").write_text("STEP = 5")
    assert answer_and_hits(tmp_path) == ["6", "0"]


def test_with_nowhere_else_to_write_kernels_are_kept_in_a_private_folder(tmp_path):
    (package(tmp_path) / "__pycache__").touch()  # a file in the way stops even root
    places = {"HOME": os.devnull, "TMPDIR": str(tmp_path)}
    assert [answer_and_hits(tmp_path, **places) for _ in range(2)] == [["2", "0"], ["2", "1"]]
    [private] = tmp_path.glob("recommender-*")
    assert stat.S_IMODE(private.stat().st_mode) == 0o700


def test_a_folder_that_others_can_write_to_is_not_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(folders.tempfile, "tempdir", str(tmp_path))
    first = folders.private_folder.__wrapped__()
    assert folders.private_folder.__wrapped__() == first
    first.chmod(0o777)
    assert folders.private_folder.__wrapped__() != first
