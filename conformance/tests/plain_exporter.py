"""An exporter that shares no code with the reference and makes the game's choices, safe or not.

It re-serialises the documents, drops keys beside their payloads, compares names by exact spelling and has no
roots or limits. Each subclass has one fault more.
"""

import gzip
import io
import json
import os
import tarfile
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import pyzipper


class Exporter:
    formats = ("folder", "tar.gz", "zip", "zip-aes", "openpgp")
    limits = "configurable"
    kinds = ("textures", "fonts", "audios")

    def level_export(self, input, output, mode, passphrase):
        if mode.endswith(("Protected", "Level", "Encrypted")) and not passphrase:
            return "PassphraseRequired"
        folder = Path(input)
        try:
            metadata, level = (
                json.loads((folder / f"{name}.json").read_bytes()) for name in ("metadata", "level")
            )
        except ValueError:
            return "Damaged"
        logo = metadata["v"].setdefault("logo", {"uri_type": 1, "uri": "logo.png"})
        lists = level["v"]["resources"]["v"]
        references = [
            logo,
            *(source for kind in self.kinds for item in lists[kind] for source in item["src"]),
        ]
        files, report = self.collect(folder, references)
        documents = {"metadata.json": metadata, "level.json": level}
        entries = [
            (name, json.dumps({"g": 1, "v": value["v"]}).encode()) for name, value in documents.items()
        ]
        self.write(Path(output), mode, passphrase, entries + sorted(files.items()))
        return {
            "result": "Ok",
            "report": [{"code": f"archive.{code}", "count": n} for code, n in report.items()],
        }

    def collect(self, folder, references):
        files, names, report = {}, {}, Counter()
        for reference in filter(lambda reference: reference["uri"], references):
            kind, uri = reference["uri_type"], reference["uri"]
            if kind in (3, 4):
                report["resource_unreachable"] += 1
            elif kind not in (1, 2) or (kind == 1 and not self.is_valid(uri)):
                report["resource_bad_path"] += 1
            elif not (folder / uri).is_file():
                report["resource_missing"] += 1
            else:
                key = uri.lower() if kind == 2 else uri
                if key not in names:
                    names[key] = self.free_name(
                        Path(uri).name.replace("\\", "/") if kind == 2 else uri, files
                    )
                    files[names[key]] = (folder / uri).read_bytes()
                reference.update(uri_type=1, uri=names[key])
        present = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
        report["unreferenced_dropped"] = len(present - {*names, "level.json", "metadata.json"})
        return files, +report

    def is_valid(self, uri):
        return not {"", ".", ".."} & set(uri.split("/"))

    def free_name(self, name, taken):
        stem, extension = os.path.splitext(
            name if len(os.path.dirname(name)) < 90 else os.path.basename(name)
        )
        for number in range(len(taken) + 1):
            ending = (f"_{number}" if number else "") + extension
            if (name := stem.encode()[: 100 - len(ending)].decode(errors="ignore") + ending) not in taken:
                return name

    def write(self, output, mode, passphrase, entries):
        if mode.startswith("Folder"):
            for name, data in entries:
                if passphrase and name == "level.json":
                    name, data = "level.json.gpg", self.encrypt(data, passphrase)
                (output / name).parent.mkdir(parents=True, exist_ok=True)
                (output / name).write_bytes(data)
            return
        password = passphrase if mode == "ZipEncrypted" else None
        data = self.tar_gz(entries) if mode.startswith("Tar") else self.zip(entries, password)
        output.write_bytes(self.encrypt(data, passphrase) if mode.endswith("Protected") else data)

    def tar_gz(self, entries):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for name, data in entries:
                info = tarfile.TarInfo("./" + name)
                info.size = len(data)
                archive.addfile(info, io.BytesIO(data))
        return gzip.compress(buffer.getvalue(), 1)

    def zip(self, entries, password):
        buffer = io.BytesIO()
        with pyzipper.AESZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in entries:
                encrypted = password and self.encrypts(name)
                archive.setpassword(password.encode() if encrypted else None)
                archive.setencryption(pyzipper.WZ_AES if encrypted else None, nbits=256)
                archive.writestr(name, data)
        return buffer.getvalue()

    def encrypts(self, name):
        return True

    def encrypt(self, data, passphrase):
        with warnings.catch_warnings(action="ignore"):
            import pgpy

            return bytes(pgpy.PGPMessage.new(data, format="b").encrypt(passphrase))


class ForgetsFonts(Exporter):
    kinds = ("textures", "audios")


class FollowsDots(Exporter):
    def is_valid(self, uri):
        return True


class ChangesItsSource(Exporter):
    def write(self, output, mode, passphrase, entries):
        super().write(output, mode, passphrase, entries)
        (output.parent.parent / "input/level/level.json").write_bytes(dict(entries)["level.json"])


class PacksEverything(Exporter):
    def collect(self, folder, references):
        files, report = super().collect(folder, references)
        return {path.name: path.read_bytes() for path in folder.glob("*.txt")} | files, report


class SaysNothing(Exporter):
    def collect(self, folder, references):
        return super().collect(folder, references)[0], {}


class LeavesMetadataPlain(Exporter):
    def encrypts(self, name):
        return name != "metadata.json"


class TrimsThePassphrase(Exporter):
    def encrypt(self, data, passphrase):
        return super().encrypt(data, passphrase.strip())


class ReusesItsSalt(Exporter):
    message = None

    def encrypt(self, data, passphrase):
        self.message = self.message or super().encrypt(data, passphrase)
        return self.message


class LeavesThePlainTar(Exporter):
    def write(self, output, mode, passphrase, entries):
        super().write(output, mode, passphrase, entries)
        if passphrase:
            output.with_suffix("").write_bytes(self.tar_gz(entries))


class ForgetsTheGzipTrailer(Exporter):
    def tar_gz(self, entries):
        return super().tar_gz(entries)[:-8]


class LeavesAnEmptyOutput(Exporter):
    def level_export(self, input, output, mode, passphrase):
        Path(output).touch()
        return super().level_export(input, output, mode, passphrase)


class CutsLongFiles(Exporter):
    """Only a file of over 20,000 bytes shows it."""

    formats = ("zip",)

    def zip(self, entries, password):
        return super().zip([(name, data[:20_000]) for name, data in entries], password)
