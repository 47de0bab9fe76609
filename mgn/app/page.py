"""The page's three tabs, in Gradio."""

import re
import tempfile
import warnings
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import gradio as gr
from markupsafe import Markup

from mgn.app.jobs import SAMPLES, STAGES, Jobs, Report, Subject, match_files
from mgn.reports.explain import Explanation
from programs.errors import InputError

CSS = """
.result { min-height: 5em; overflow-wrap: anywhere; }
.result iframe { height: 85vh !important; }
.result [role=alert] { color: var(--error-text-color); font-size: var(--text-lg); }
"""


def _upload(label: str, name: str) -> gr.File:
    """Gradio would download a "file" whose path is a URL."""
    upload = gr.File(label=label, height=120, elem_id=name)
    keep = upload.async_move_resource_to_block_cache

    async def keep_local(url_or_file_path: str | Path | None) -> str | None:
        if "://" in str(url_or_file_path):
            raise gr.Error("This page fetches nothing.", print_exception=False)
        return await keep(url_or_file_path)

    upload.async_move_resource_to_block_cache = keep_local  # type: ignore[method-assign]
    return upload


def build_page(jobs: Jobs, folder: Path) -> gr.Blocks:
    """``folder`` is where Gradio keeps uploads, and the only one that it serves."""
    first_sample = next(iter(SAMPLES))
    with gr.Blocks(title="mgn", analytics_enabled=False, fill_width=True) as page:
        with gr.Tab("Ask"):
            with gr.Row():
                with gr.Column():
                    sample = gr.Radio(list(SAMPLES), value=first_sample, label="A sample")
                    model = gr.Dropdown(
                        list(jobs.models),
                        value=jobs.first,
                        label="Model",
                        info="The first photograph fetches 2.2 GB of models.",
                        filterable=False,
                    )
                with gr.Column():
                    upload = _upload("Or your own picture or scene file", "source")
                    index = gr.Textbox(
                        label="Which scene, if the file holds several (--image-index)", max_lines=1
                    )
            text = gr.Textbox(SAMPLES[first_sample][1], label="Question or caption", max_lines=1)
            with gr.Row():
                ask = gr.Button("Answer the question", variant="primary")
                check = gr.Button("Judge the caption")
            answer = gr.HTML(elem_id="answer", elem_classes="result")
        with gr.Tab("Debug"):
            program = gr.Textbox(
                "count(scene)",
                label="Program",
                info="It runs on the scene and with the model of the tab Ask. Shift+Enter runs it too.",
                lines=3,
            )
            run = gr.Button("Run the program", variant="primary")
            trace = gr.HTML(elem_id="trace", elem_classes="result")
        with gr.Tab("Match"):
            _match_tab(folder)

        def explained(job: Callable[[Subject, str, Report], Explanation]) -> Callable[..., Any]:
            def handle(said: str, *chosen: Any) -> tuple[str, Any]:
                def work(report: Report) -> tuple[str, Any]:
                    explanation = job(_subject(*chosen), said, report)
                    written = explanation.prediction.program
                    note = (
                        "" if written else "<p>No one program lies behind this, so Debug keeps its last.</p>"
                    )
                    return explanation._repr_html_() + note, str(written) if written else gr.skip()

                return _attempt(work, folder, gr.skip())

            return handle

        chosen = [sample, upload, index, model]
        for triggers, job, said, shown in (
            ([ask.click, text.submit], jobs.ask, text, answer),
            ([check.click], jobs.check, text, answer),
            ([run.click, program.submit], jobs.run, program, trace),
        ):
            _on(triggers, explained(job), [said, *chosen], [shown, program])
        private: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
        sample.input(lambda name: (SAMPLES[name][1], None, ""), sample, [text, upload, index], **private)
        upload.upload(lambda: None, None, sample, **private)
    return page


def _match_tab(folder: Path) -> None:
    with gr.Row():
        files = [_upload(f"The {which} graph", which) for which in ("first", "second")]
    with gr.Row():
        label = gr.Textbox("label", label="The attribute within which nodes match", max_lines=1)
        weight = gr.Textbox("weight", label="The attribute that weighs an edge", max_lines=1)
        directed = gr.Checkbox(label="An edge list's edges have a direction")
    with gr.Row():
        start = gr.Button("Match the graphs", variant="primary")
        download = gr.DownloadButton("Download the pairs", interactive=False)
    result = gr.HTML(elem_id="match", elem_classes="result")

    def handle(first: str | None, second: str | None, *options: Any) -> tuple[str, Any]:
        def work(report: Report) -> tuple[str, Any]:
            if first is None or second is None:
                raise InputError("give two graphs: GraphML, GEXF, Matrix Market or edge lists")
            out = Path(tempfile.mkdtemp(dir=folder), "pairs.csv")
            html = match_files([Path(first), Path(second)], out, report, *options)
            return html, gr.update(value=str(out), interactive=True)

        return _attempt(work, folder, gr.update(value=None, interactive=False))

    _on([start.click], handle, [*files, directed, label, weight], [result, download])


def _on(triggers: list[Any], handle: Callable[..., Any], inputs: list[Any], outputs: list[Any]) -> None:
    """Jobs take turns, since they share the models, the cores and Python's warnings."""
    gr.on(
        triggers,
        handle,
        inputs,
        outputs,
        show_progress_on=outputs[0],
        concurrency_id="jobs",
        api_visibility="private",
    )


def _subject(sample: str | None, upload: str | None, index: str, model: str) -> Subject:
    if not (upload or sample):
        raise InputError("pick a sample, or upload a picture or a scene file")
    if not re.fullmatch(r"\s*[0-9]{0,18}\s*", index):
        raise InputError(f"the image index is a whole number, not {index[:40]!r}")
    source = Path(upload) if upload else SAMPLES[sample or ""][0]
    return Subject(source, int(index) if index.strip() else None, model)


def _attempt(work: Callable[[Report], tuple[str, Any]], folder: Path, failed: Any) -> tuple[str, Any]:
    """The HTML and the other output of ``work``, under its warnings; or its error, and ``failed``."""

    def line(message: object) -> str:
        # An upload is named as the user knows it, without the folder that Gradio put it in.
        said = re.sub(rf"{re.escape(str(folder))}[/\\]\w+[/\\]", "", " ".join(str(message).splitlines()))
        return str(Markup('<p role="alert">{}</p>').format(said))

    progress, done = gr.Progress(), count()
    with warnings.catch_warnings(record=True) as warned:
        try:
            html, other = work(lambda stage: progress((next(done), STAGES), stage))
        except (InputError, OSError) as error:
            html, other = line(error), failed
    notes = [line(f"Warning: {one.message}") for one in warned if issubclass(one.category, UserWarning)]
    return "".join([*notes, str(html)]), other
