"""What the tabs share: uploads, the queue of jobs, and how errors and warnings are shown."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr
from markupsafe import Markup

from programs.errors import InputError

# Advice that names an option of the command line, and the same advice in the page's terms.
_ON_THE_PAGE = {
    "say so with --directed": "tick “Edges have a direction” under Options",
    "give --node-label '', or in Python node_label=None": "empty the field “Node label” under Options",
    "go online once, or give a folder of copies as --parser": (
        "check the internet connection and ask again. Scene files and the samples work offline"
    ),
}
# Jobs run one at a time, since they share the models, the cores and Python's warning state.
QUEUED: dict[str, Any] = {"concurrency_id": "jobs", "trigger_mode": "multiple", "api_visibility": "private"}
# A click on a button with `data-value` sends that value to the component's `click` event.
SENDS_CLICKS = """element.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-value]");
    if (button) trigger("click", { value: button.dataset.value });
});"""


def upload_box(label: str, name: str) -> gr.File:
    """Create an upload box that rejects URLs. Gradio would download a "file" whose path is a URL."""
    upload = gr.File(label=label, elem_id=name, elem_classes="upload")
    keep = upload.async_move_resource_to_block_cache

    async def keep_local(url_or_file_path: str | Path | None) -> str | None:
        if "://" in str(url_or_file_path):
            raise gr.Error("This page fetches nothing.", print_exception=False)
        return await keep(url_or_file_path)

    upload.async_move_resource_to_block_cache = keep_local  # type: ignore[method-assign]
    return upload


def result_box(name: str, value: str = "", js_on_load: str | None = None) -> gr.HTML:
    return gr.HTML(value, elem_id=name, elem_classes="result", apply_default_css=False, js_on_load=js_on_load)


def queue_job(
    triggers: Sequence[Any], job: Callable[..., Any], inputs: Sequence[Any], outputs: Sequence[Any]
) -> Any:
    """Queue ``job`` on each trigger, and show its progress on the first of the ``outputs``."""
    return gr.on(list(triggers), job, list(inputs), list(outputs), show_progress_on=outputs[0], **QUEUED)


def scroll_on(triggers: Sequence[Any], element_id: str) -> None:
    """On a narrow screen, where the results lie below the inputs, bring an element to the top."""
    script = f"""() => {{
        if (window.innerWidth > 760) return;
        document.activeElement.blur();
        document.getElementById("{element_id}").scrollIntoView();
    }}"""
    gr.on(list(triggers), None, js=script)


class Messages:
    """Collects a job's warnings and error as HTML. ``folder`` is where Gradio keeps uploads."""

    def __init__(self, folder: Path) -> None:
        self._upload_folder = re.compile(rf"{re.escape(str(folder))}[/\\]\w+[/\\]")
        self.html = ""

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Record the block's warnings, and turn an input or file error into a message."""
        error = ""
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always", UserWarning)
            try:
                yield
            except InputError as caught:
                error = str(caught)
            except OSError as caught:
                error = f"{caught.filename}: {caught.strerror}" if caught.filename else str(caught)
        notes = dict.fromkeys(str(one.message) for one in warned if issubclass(one.category, UserWarning))
        self.html = "".join(self._paragraph("warning", note) for note in notes)
        if error:
            self.html += self._paragraph("error", error)

    def _paragraph(self, kind: str, message: str) -> str:
        """Format one message, removing Gradio's temporary folder from the names of uploads."""
        text = _in_page_terms(self._upload_folder.sub("", " ".join(message.splitlines())))
        return str(Markup('<p role="alert" class="{}"><b>{}:</b> {}</p>').format(kind, kind.title(), text))


def _in_page_terms(text: str) -> str:
    for advice, replacement in _ON_THE_PAGE.items():
        text = text.replace(advice, replacement)
    return text
