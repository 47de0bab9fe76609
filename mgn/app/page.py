"""The layout of the Gradio page."""

from pathlib import Path

import gradio as gr

from mgn.app.jobs import Jobs
from mgn.app.match_tab import MatchTab
from mgn.app.scene_tab import SceneTab


def build_page(jobs: Jobs, folder: Path) -> gr.Blocks:
    """Build the page. ``folder`` holds Gradio's uploads, and is the only folder that it serves."""
    with gr.Blocks(title="mgn", analytics_enabled=False, fill_width=True) as page:
        with gr.Tab("Scenes and pictures"):
            SceneTab(jobs, folder)
        with gr.Tab("Match networks"):
            page.unload(MatchTab(folder).cancel)
    return page
