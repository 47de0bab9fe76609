"""The tab on which two networks are matched."""

import tempfile
from pathlib import Path
from typing import Any

import gradio as gr

from mgn.app.matching import MatchRequest, MatchResult, match_files
from mgn.app.widgets import QUEUED, Messages, queue_job, result_box, scroll_on, upload_box

_HINT = """<div class="hint">
<p>Upload two networks to find which node of the first corresponds to which node of the second. A network may
be GraphML, GEXF, GML, JSON, Matrix Market, an edge list or an adjacency matrix.</p>
<p><b>Seeds</b> are pairs that you know already: a table with a node of the first network and its partner in
each row. A <b>prior</b> has a third column with their similarity, such as a BLAST score. Both are optional,
and both help most where the networks are noisy or symmetric.</p></div>"""
_CANCELLED = '<p class="hint" role="status">The match was cancelled.</p>'


class _Cancelled(Exception):
    """Raised in the progress callback, which stops the solver."""


class MatchTab:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._wanted: set[str | None] = set()  # the browser sessions whose match has not been cancelled
        with gr.Row(elem_classes="columns"):
            with gr.Column(scale=0, min_width=270, elem_classes="inputs"):
                uploads, options = self._add_inputs()
            with gr.Column(min_width=320):
                self._add_results()
        outputs = [
            self.verdict,
            self.tables,
            self.pairs,
            self.unmatched,
            self.download,
            self.start,
            self.stop,
        ]
        at_once: dict[str, Any] = {"queue": False, "show_progress": "hidden", "api_visibility": "private"}
        started = self.start.click(
            self._begin, None, [self.verdict, self.start, self.stop, self.tables], **at_once
        )
        matched = started.then(
            self._match, [*uploads, *options], outputs, show_progress_on=self.verdict, **QUEUED
        )
        matched.failure(lambda: self._shown(_HINT), None, outputs, **at_once)
        self.stop.click(self.cancel, **at_once)
        changes = [event for upload in uploads for event in (upload.upload, upload.clear)]
        gr.on(changes, self.cancel, **at_once)
        queue_job(changes, lambda: self._shown(_HINT), [], outputs)
        scroll_on([self.start.click], "match-bar")

    def _add_inputs(self) -> tuple[list[gr.File], list[Any]]:
        uploads = [
            upload_box("First network", "first"),
            upload_box("Second network", "second"),
            upload_box("Seeds: known pairs (optional)", "seeds"),
            upload_box("Prior: similarities (optional)", "prior"),
        ]
        with gr.Accordion("Options", open=False):
            options = [
                gr.Checkbox(label="Edges have a direction", info="Only an edge list needs this."),
                gr.Checkbox(label="Match as many nodes as possible", info="Even those that fit poorly."),
                gr.Textbox("label", label="Node label", info="Partners must agree in this attribute."),
                gr.Textbox("weight", label="Edge weight", info="This attribute weighs an edge."),
            ]
        return uploads, options

    def _add_results(self) -> None:
        with gr.Row(elem_id="match-bar", elem_classes="bar"):
            self.start = gr.Button("Match", variant="primary", scale=0, min_width=100)
            self.stop = gr.Button("Cancel", scale=0, min_width=100, interactive=False)
            self.download = gr.DownloadButton("Download the pairs", scale=0, min_width=190, interactive=False)
        self.verdict = result_box("match", _HINT)
        with gr.Row(visible=False) as self.tables:
            self.pairs = _table("pairs", {"First": "str", "Second": "str", "Confidence": "number"}, scale=3)
            self.unmatched = _table("unmatched", {"Node": "str", "Network": "str"}, scale=2)

    def cancel(self, request: gr.Request) -> None:
        self._wanted.discard(request.session_hash)

    def _begin(self, request: gr.Request) -> tuple[Any, ...]:
        self._wanted.add(request.session_hash)
        return "", gr.update(interactive=False), gr.update(interactive=True), gr.update(visible=False)

    def _match(self, request: gr.Request, *fields: Any) -> tuple[Any, ...]:
        progress, messages, result = gr.Progress(), Messages(self.folder), None

        def report(share: float, stage: str) -> None:
            if request.session_hash not in self._wanted:
                raise _Cancelled
            progress(share, stage)

        try:
            with messages.caught():
                result = match_files(MatchRequest(*fields), report)
        except _Cancelled:
            return self._shown(_CANCELLED)
        return self._shown(messages.html + (result.html if result else ""), result)

    def _shown(self, html: str, result: MatchResult | None = None) -> tuple[Any, ...]:
        """The values of the verdict, the tables, the download and the two buttons."""
        pairs, unmatched, download = [], [], None
        if result:
            pairs, unmatched = result.pairs, result.unmatched
            download = Path(tempfile.mkdtemp(dir=self.folder), "pairs.csv")
            download.write_text(result.csv, encoding="utf-8")
        return (
            html,
            gr.update(visible=bool(result)),
            gr.update(value=pairs, label=f"Pairs ({len(pairs):,})"),
            gr.update(
                value=unmatched, label=f"Unmatched nodes ({len(unmatched):,})", visible=bool(unmatched)
            ),
            gr.update(value=download and str(download), interactive=bool(result)),
            gr.update(interactive=True),
            gr.update(interactive=False),
        )


def _table(name: str, columns: dict[str, Any], scale: int) -> gr.Dataframe:
    return gr.Dataframe(
        headers=list(columns),
        datatype=list(columns.values()),
        type="array",
        interactive=False,
        column_widths=[f"{100 // len(columns)}%"] * len(columns),
        wrap=True,
        show_search="search",
        latex_delimiters=[],
        buttons=[],
        max_height=380,
        scale=scale,
        min_width=300,
        elem_id=name,
    )
