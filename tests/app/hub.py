"""A stand-in for the model hub."""

from http.server import BaseHTTPRequestHandler


class Hub(BaseHTTPRequestHandler):
    """While the hub is down, it hangs up without an answer."""

    is_up = False

    def do_HEAD(self):
        if Hub.is_up:
            self.send_response(200)
            for name, value in {"X-Repo-Commit": "0" * 40, "ETag": '"1"', "Content-Length": 2}.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        pass
