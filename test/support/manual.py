"""The examples in the docs."""

import re
from pathlib import Path


def python_blocks(page):
    """The code of each Python block in a page of docs/."""
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    return re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
