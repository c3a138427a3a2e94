"""A zip upload service on loopback, with a fault to order. Usage: upload_server.py PORT FOLDER [FAULT]"""

import io
import os
import shutil
import sys
import tempfile
import time
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, dict(self.headers)))
        fault = self.server.fault
        if b"empty.txt" in body:  # Only zip.read.empty-file brings these out.
            if fault == "dies":
                os._exit(3)
            if fault == "stalls":
                time.sleep(600)
            if fault.isdigit():
                return self.answer(int(fault))
        folder = Path(tempfile.mkdtemp(dir=self.server.folder))
        (folder / "original.zip").write_bytes(body)
        try:
            with zipfile.ZipFile(io.BytesIO(body)) as archive:
                if fault == "trusts":
                    for name in archive.namelist():
                        (folder / name).parent.mkdir(parents=True, exist_ok=True)
                        (folder / name).write_bytes(archive.read(name))
                else:
                    archive.extractall(folder)
        except (zipfile.BadZipFile, OSError):
            shutil.rmtree(folder)
            return self.answer(422)
        return self.answer(201)

    def answer(self, status):
        """Like a debug page, it repeats the credentials, and it logs the token too."""
        credentials = self.headers.get("Authorization", "")
        print("token", credentials.rpartition(" ")[2], file=sys.stderr, flush=True)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(f"you sent {credentials}".encode())


def server(port, folder, fault=""):
    made = HTTPServer(("127.0.0.1", int(port)), Handler)
    made.folder, made.fault, made.requests = folder, fault, []
    return made


if __name__ == "__main__":
    server(*sys.argv[1:]).serve_forever()
