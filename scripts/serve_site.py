"""Serves a folder on this machine, with a file's Brotli copy where it has one. Arguments: the folder and the port."""

import functools
import http.server
import sys
from pathlib import Path


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        file = Path(self.translate_path(self.path))
        packed = file.with_name(f"{file.name}.br")
        if not packed.is_file() or "br" not in self.headers.get("Accept-Encoding", ""):
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", self.guess_type(file))
        self.send_header("Content-Encoding", "br")
        self.send_header("Content-Length", str(packed.stat().st_size))
        self.end_headers()
        self.wfile.write(packed.read_bytes())

    def log_message(self, format: str, *args: object) -> None:
        pass


def server_of(folder: Path, port: int) -> http.server.HTTPServer:
    return http.server.ThreadingHTTPServer(("127.0.0.1", port), functools.partial(Handler, directory=str(folder)))


if __name__ == "__main__":
    server = server_of(Path(sys.argv[1]), int(sys.argv[2]))
    print(f"The site is at http://localhost:{server.server_port}/", flush=True)
    server.serve_forever()
