"""UNSAFE, to show what Packproof reports: it trusts names, has no limits, and answers 500 to a broken zip."""

import uuid
import zipfile
from pathlib import Path

from flask import Flask, request

app = Flask(__name__)


@app.post("/upload")
def upload():
    folder = Path("uploads", uuid.uuid4().hex)
    with zipfile.ZipFile(request.files["file"].stream) as archive:
        for entry in archive.infolist():
            if not entry.is_dir():
                target = folder / entry.filename
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(archive.read(entry))
    return {"id": folder.name}, 201
