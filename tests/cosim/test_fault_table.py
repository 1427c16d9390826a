import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_test_that_the_manual_names_exists():
    page = (ROOT / "docs/verification.md").read_text(encoding="utf-8")
    rows = re.findall(r"\| `(\S+\.py)` \| (`test_.*`) \|", page)
    assert len(rows) >= 14
    for file, names in rows:
        for name in re.findall(r"\w+", names):
            assert f"def {name}(" in (ROOT / file).read_text(encoding="utf-8")
