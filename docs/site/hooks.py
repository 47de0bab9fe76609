"""MkDocs hooks that add the README, the changelog, the API reference and linked source files to the site."""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
TOP_LEVEL_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
LINKED_PATH = re.compile(r"(?<=\]\()(?!https:)[^)#\s]+")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Rewrite each page's links, which are relative to the repository, so that they work in the site."""
    pages = {f"docs/{page.src_uri}": page for page in files.documentation_pages()}
    for path, name in TOP_LEVEL_PAGES.items():
        pages[path] = File.generated(config, name, content=(ROOT / path).read_text("utf-8"))
        files.append(pages[path])
    for path, page in pages.items():
        page.content_string = _with_site_links(path, page.content_string, files, config)
    files.append(File.generated(config, "reference/api.md", content=_api_reference()))
    return files


def _with_site_links(page: str, markdown: str, files: Files, config: MkDocsConfig) -> str:
    """Return ``markdown`` with rewritten links, and add the files that it links to outside docs/."""

    def rewrite(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), link[0]))
        if not (ROOT / target).is_file():  # code such as filter[red](scene), or a link that MkDocs reports
            return link[0]
        place = _site_path(target)
        if files.get_file_from_path(place) is None:
            files.append(File.generated(config, place, content=(ROOT / target).read_bytes()))
        return posixpath.relpath(place, posixpath.dirname(_site_path(page)))

    return LINKED_PATH.sub(rewrite, markdown)


def _site_path(path: str) -> str:
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return TOP_LEVEL_PAGES.get(path, f"source/{path}")


def _api_reference() -> str:
    homes = re.findall(r"(?m)^from (\S+) import (\w+)", (ROOT / "mgn/__init__.pyi").read_text("utf-8"))
    entries = [f"::: {module}.{name}" for module, name in sorted(homes, key=lambda home: home[1].lower())]
    opening = "Import each of these from `mgn`. [Python API](python.md) groups them by task."
    return "\n\n".join(["# API reference", opening, *entries])
