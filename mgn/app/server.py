"""Serving the page on localhost only."""

import os
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from programs.errors import InputError, require_extra

_HOST = "127.0.0.1"
_LARGEST_UPLOAD = "1gb"
# Gradio and the explain page both have inline scripts. No other host is allowed.
_POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"


@contextmanager
def serving(models: Sequence[str], device: str, port: int | None, open_browser: bool) -> Iterator[str]:
    """Serve the page and yield its address. Uploads are deleted on exit."""
    with tempfile.TemporaryDirectory(prefix="mgn-app-") as temporary:
        folder = Path(temporary).resolve()
        # Gradio's settings for other apps could share this one, or let it serve other folders.
        for name in [name for name in os.environ if name.startswith("GRADIO_")]:
            del os.environ[name]
        os.environ.update(
            GRADIO_TEMP_DIR=str(folder), GRADIO_EXAMPLES_CACHE=str(folder), GRADIO_ANALYTICS_ENABLED="False"
        )
        # Gradio requests its own address at start-up, which a proxy cannot reach.
        os.environ["no_proxy"] = f"{_HOST},{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}"
        with require_extra("app", "mgn app"):
            import gradio as gr
        from starlette.middleware import Middleware
        from starlette.middleware.trustedhost import TrustedHostMiddleware

        from mgn.app.jobs import Jobs
        from mgn.app.page import build_page
        from mgn.reports.pages import fill

        page = build_page(Jobs(models, device, folder), folder)
        # Checking the host name blocks DNS rebinding, where another site resolves to 127.0.0.1.
        hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"])
        try:
            _, address, _ = page.launch(
                server_name=_HOST,
                server_port=port,
                share=False,
                inbrowser=open_browser,
                prevent_thread_lock=True,
                quiet=True,
                footer_links=[],
                run_history=False,
                enable_monitoring=False,
                max_file_size=_LARGEST_UPLOAD,
                theme=gr.themes.Default(
                    primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"]
                ),
                css=str(fill("app.css")),
                app_kwargs={"middleware": [hosts, Middleware(_NoOtherHosts)]},
            )
        except OSError as error:
            if error.errno:  # Gradio's own error about the port has no errno
                raise
            raise InputError("the port is in use, or needs privileges; choose another with --port") from None
        try:
            yield address
        finally:
            page.close(verbose=False)


class _NoOtherHosts:
    """Middleware that stops the browser loading from other hosts, and blocks routes that fetch a URL."""

    def __init__(self, app: Callable[..., Awaitable[None]]) -> None:
        self.app = app

    async def __call__(self, scope: Any, receive: Any, send: Callable[[Any], Awaitable[None]]) -> None:
        from starlette.responses import PlainTextResponse

        async def with_policy(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"content-security-policy", _POLICY)]
            await send(message)

        names_a_url = "://" in scope.get("path", "")
        app = PlainTextResponse("This page fetches nothing.", 403) if names_a_url else self.app
        await app(scope, receive, with_policy)
