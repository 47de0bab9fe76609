"""The tab on which one scene file or picture is asked about, debugged and searched."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import gradio as gr

from mgn.app.jobs import Jobs, Report, Subject
from mgn.app.widgets import SENDS_CLICKS, Messages, queue_job, result_box, scroll_on, upload_box
from mgn.reports.explain import Explanation
from mgn.reports.hits import scene_title

_MOST_LISTED = 1000  # scenes in the list; any other can be typed
_SEARCH_HINT = (
    '<p class="hint">Describe a scene, and the scenes of the file are ranked by how well they fit.</p>'
)
# This runs in the browser, so it sees text that was typed while the answer was being computed.
_OFFER_PROGRAM = """(typed, offered, latest) =>
    !typed.trim() || typed === offered ? [latest, latest] : [typed, offered]"""

Updates = dict[Any, Any]  # a component → its new value


class SceneTab:
    """The components and event handlers of the scene tab.

    The `Subject` is kept on the server, so that a question asked just after an upload is about that upload.
    """

    def __init__(self, jobs: Jobs, folder: Path) -> None:
        self.jobs, self.folder = jobs, folder
        self.first_title, sample = next(iter(jobs.samples.items()))
        subject = jobs.subject_for(sample.source)
        self.subject = gr.State(subject)
        with gr.Row(elem_classes="columns"):
            with gr.Column(scale=0, min_width=270, elem_classes="inputs"):
                self._add_inputs(subject)
            with gr.Column(min_width=320), gr.Tabs() as self.tabs:
                with gr.Tab("Ask", id="ask"):
                    self._add_ask(sample.question, jobs.show(subject))
                with gr.Tab("Debug", render_children=True):
                    self._add_debug(jobs.show(subject), jobs.functions(subject))
                with gr.Tab("Search"):
                    self._add_search()
        self._connect_inputs()
        self._connect_buttons()

    def _add_inputs(self, subject: Subject) -> None:
        self.sample = gr.Radio(list(self.jobs.samples), value=self.first_title, label="Try a sample")
        self.upload = upload_box("Or upload a picture or scene file", "source")
        self.scene = gr.Dropdown([], label="Scene", allow_custom_value=True, visible=False)
        self.model = gr.Dropdown(
            list(self.jobs.models),
            value=subject.model,
            label="Model",
            info="It is chosen for you whenever the file changes.",
            filterable=False,
        )

    def _add_ask(self, question: str, shown: str) -> None:
        with gr.Row(elem_id="ask-bar", elem_classes="bar"):
            self.text = _line("Question or caption", "Type a question, or a caption to check", question)
            self.ask = gr.Button("Ask", variant="primary", scale=0, min_width=90)
            self.check = gr.Button("Check as a caption", scale=0, min_width=190)
        self.answer = result_box("answer", shown)

    def _add_debug(self, shown: str, functions: str) -> None:
        with gr.Row(elem_id="debug-bar", elem_classes="bar"):
            self.program = _line("Program", "Type a program, such as count(scene)", max_lines=6)
            self.run = gr.Button("Run", variant="primary", scale=0, min_width=90)
            self.reuse = gr.Button("Use the answer's program", scale=0, min_width=240, interactive=False)
        self.functions = gr.HTML(
            functions, elem_id="functions", apply_default_css=False, js_on_load=SENDS_CLICKS
        )
        self.trace = result_box("trace", shown)
        # The last answer's program, the last example, and what the page itself last put into the field.
        self.latest, self.example, self.offered = (gr.Textbox("", visible="hidden") for _ in range(3))

    def _add_search(self) -> None:
        with gr.Row(elem_id="search-bar", elem_classes="bar"):
            self.query = _line("Description", "Describe a scene, such as: a red cube left of a metal ball")
            self.search = gr.Button("Search", variant="primary", scale=0, min_width=110)
        self.hits = result_box("hits", _SEARCH_HINT, SENDS_CLICKS)
        self.searched = gr.State("")  # the text that the hits are for, which the field may no longer hold

    def _connect_inputs(self) -> None:
        shown = [self.answer, self.trace, self.functions, self.latest, self.reuse, self.subject]
        opened = [*shown, self.hits, self.sample, self.upload, self.scene, self.model, self.text]
        for triggers, job, inputs in (
            ([self.sample.input], self._open_sample, [self.sample]),
            ([self.upload.upload, self.upload.clear], self._open_upload, [self.upload, self.text]),
            ([self.scene.input], self._choose_scene, [self.subject, self.scene]),
            ([self.model.input], self._choose_model, [self.subject, self.model]),
        ):
            self._offer_program(queue_job(triggers, job, inputs, opened))
        searched = [self.subject, self.searched]
        self._offer_program(queue_job([self.hits.click], self._open_hit, searched, [*opened, self.tabs]))

    def _connect_buttons(self) -> None:
        outputs = [self.answer, self.functions, self.latest, self.reuse, self.subject]
        for triggers, job in (
            ([self.ask.click, self.text.submit], self._ask),
            ([self.check.click], self._check),
        ):
            self._offer_program(queue_job(triggers, job, [self.subject, self.text], outputs))
        running, searching = [self.run.click, self.program.submit], [self.search.click, self.query.submit]
        queue_job(running, self._run, [self.subject, self.program], [self.trace])
        tried = queue_job(
            [self.functions.click], self._run_example, [self.subject], [self.trace, self.example]
        )
        self._offer_program(tried, self.example)
        queue_job(searching, self._search, [self.subject, self.query], [self.hits, self.searched])
        self.reuse.click(None, self.latest, [self.program, self.offered], js="(latest) => [latest, latest]")
        scroll_on([self.ask.click, self.text.submit, self.check.click], "ask-bar")
        scroll_on([*running, self.functions.click], "debug-bar")
        scroll_on(searching, "search-bar")

    def _offer_program(self, event: Any, source: gr.Textbox | None = None) -> None:
        """After ``event``, put the last answer's program, or the value of ``source``, into the program field.

        Text that the user has typed there is kept.
        """
        fields = [self.program, self.offered]
        event.then(None, [*fields, source or self.latest], fields, js=_OFFER_PROGRAM)

    def _open_sample(self, title: str) -> Updates:
        sample = self.jobs.samples[title]
        return self._open(sample.source) | {self.sample: title, self.upload: None, self.text: sample.question}

    def _open_upload(self, path: str | None, text: str) -> Updates:
        """Open an upload, or the first sample if it was cleared. A question that the user typed is kept."""
        is_typed = text.strip() and all(text != sample.question for sample in self.jobs.samples.values())
        sample = self.jobs.samples[self.first_title]
        if path is None:
            updates = self._open(sample.source) | {self.sample: self.first_title, self.text: sample.question}
        else:
            updates = self._open(Path(path)) | {self.sample: None, self.text: ""}
        return updates | {self.text: gr.skip()} if is_typed else updates

    def _open(self, source: Path) -> Updates:
        """Open a file, and reset the results, the scene number and the model."""
        gr.Progress()(0, f"Reading {source.name}")
        subject, choices, count, messages = Subject(source), [], 0, Messages(self.folder)
        with messages.caught():
            subject = self.jobs.subject_for(source)
            if scenes := self.jobs.scenes(subject):
                choices = [scene_title(key, scene) for key, scene in islice(scenes.items(), _MOST_LISTED)]
                subject, count = subject._replace(scene=choices[0]), len(scenes)
        listed = gr.update(
            choices=choices,
            value=choices[0] if choices else None,
            visible=count > 1,
            info=f"The file has {count:,}. Choose one, or type its number or its name.",
        )
        updates: Updates = self._show(subject) | {
            self.scene: listed,
            self.model: subject.model,
            self.hits: _SEARCH_HINT,
        }
        if choices:  # otherwise `_show` has met the same error
            updates[self.answer] = messages.html + updates[self.answer]
        return updates

    def _choose_scene(self, subject: Subject, scene: str | None) -> Updates:
        chosen = subject._replace(scene=scene or "", question="")
        return {self.subject: subject} if chosen.scene == subject.scene else self._show(chosen)

    def _choose_model(self, subject: Subject, model: str) -> Updates:
        return self._show(subject._replace(model=model)) | {self.hits: _SEARCH_HINT}

    def _show(self, subject: Subject) -> Updates:
        shown, functions, messages = "", gr.skip(), Messages(self.folder)
        with messages.caught():
            shown, functions = self.jobs.show(subject), self.jobs.functions(subject)
        shown = messages.html + shown
        cleared = {self.latest: "", self.reuse: gr.update(interactive=False)}
        return cleared | {
            self.answer: shown,
            self.trace: shown,
            self.functions: functions,
            self.subject: subject,
        }

    def _open_hit(self, subject: Subject, caption: str, event: gr.EventData) -> Updates:
        subject = subject._replace(scene=str(event.value))
        chosen = {self.scene: subject.scene, self.text: caption, self.tabs: gr.Tabs(selected="ask")}
        return self._show(subject) | self._check(subject, caption) | chosen

    def _ask(self, subject: Subject, question: str) -> Updates:
        return self._answer(self.jobs.ask, subject, question)

    def _check(self, subject: Subject, caption: str) -> Updates:
        return self._answer(self.jobs.check, subject, caption)

    def _answer(
        self, job: Callable[[Subject, str, Report], Explanation], subject: Subject, text: str
    ) -> Updates:
        html, explanation = self._explain(job, subject, text)
        updates: Updates = {self.answer: html, self.subject: subject._replace(question=text)}
        program = explanation.prediction.program if explanation else None
        updates |= {self.latest: str(program or ""), self.reuse: gr.update(interactive=bool(program))}
        # A picture's objects are only known now, so that the examples can use their words.
        if explanation and explanation.scene and explanation.scene.parsed:
            updates[self.functions] = self.jobs.functions(subject, explanation.scene)
        return updates

    def _run(self, subject: Subject, program: str) -> str:
        return self._explain(self.jobs.run, subject, program)[0]

    def _run_example(self, subject: Subject, event: gr.EventData) -> tuple[str, str]:
        return self._run(subject, str(event.value)), str(event.value)

    def _explain(
        self, job: Callable[[Subject, str, Report], Explanation], subject: Subject, text: str
    ) -> tuple[str, Explanation | None]:
        messages, explanation = Messages(self.folder), None
        with messages.caught():
            explanation = job(subject, text, gr.Progress())
        return messages.html + (explanation._repr_html_() if explanation else ""), explanation

    def _search(self, subject: Subject, text: str) -> tuple[str, str]:
        messages, html = Messages(self.folder), ""
        with messages.caught():
            html = self.jobs.search(subject, text, gr.Progress())
        return messages.html + html, text


def _line(label: str, placeholder: str, value: str = "", max_lines: int = 1) -> gr.Textbox:
    return gr.Textbox(
        value,
        label=label,
        placeholder=placeholder,
        show_label=False,
        container=False,
        max_lines=max_lines,
        min_width=300,
    )
