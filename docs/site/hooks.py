"""What the site has beyond docs/: the README, the API reference, and the files that the pages link to."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    # The README's links are made to start from docs/, as those of the other pages do.
    readme = (ROOT / "README.md").read_text("utf-8").replace("](", "](../").replace("](../docs/", "](")
    files.append(File.generated(config, "index.md", content=readme))
    files.append(File.generated(config, "reference.md", content=_reference()))
    pages = "".join(page.content_string for page in files.documentation_pages())
    for path in set(re.findall(r"\]\(\.\./([^)]+)\)", pages)):
        files.append(File.generated(config, f"source/{path}", content=(ROOT / path).read_bytes()))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return markdown.replace("](../", "](source/")


def _reference() -> str:
    homes = re.findall(r"(?m)^from (\S+) import (\w+)", (ROOT / "mgn/__init__.pyi").read_text("utf-8"))
    entries = [f"::: {module}.{name}" for module, name in sorted(homes, key=lambda home: home[1].lower())]
    opening = "Import each of these from `mgn`. [Python API](python.md) groups them by task."
    return "\n\n".join(["# API reference", opening, *entries])
