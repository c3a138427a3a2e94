"""Reading only the metadata, for a card or a catalogue."""

from .. import litter
from ..container import Source, reading_into, visit
from ..entry import Entry
from ..limits import DEFAULT_LIMITS, PEEK_BYTES, Limits
from ..results import Cause, Outcome, Refusal
from ..store import NullStore
from . import layout


def peek_metadata(
    source: Source, *, limits: Limits = DEFAULT_LIMITS, encoding: str | None = None
) -> tuple[Outcome, bytes | None]:
    """The outcome, whose `metadata` names the document, and that document's bytes if there is one.

    A zip's other entries are not read. A tar.gz is read to its end, where its only checksum is.
    """
    documents: dict[str, bytes] = {}
    paths: set[str] = set()

    def keep_metadata(entry: Entry) -> None:
        if entry.is_folder or litter.has_sidecar_name(entry.name):
            return
        if not litter.is_litter(entry.name):
            paths.add(entry.name)
        top, _, name = entry.name.rpartition("/")
        could_be_wrapper = "/" not in top and entry.name in paths
        if name not in layout.METADATA_NAMES:
            return
        if not top or (could_be_wrapper and all(path.startswith(top + "/") for path in paths)):
            if entry.size > PEEK_BYTES:
                raise Refusal(Cause.ENTRY_TOO_LARGE, f"the metadata is larger than {PEEK_BYTES} bytes")
            documents[entry.name] = b"".join(entry.content)

    store = NullStore()
    with reading_into(store, None, limits, encoding) as reading:
        visit(source, reading, store, keep_metadata)
        wrapper = layout.wrapper(paths)
        if name := layout.first_of(layout.METADATA_NAMES, documents, wrapper):
            reading.outcome.metadata = name
            return reading.outcome, documents[wrapper + name]
    return reading.outcome, None
