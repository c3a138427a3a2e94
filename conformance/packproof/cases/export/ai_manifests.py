"""Spellings of ai/manifest.json under which the game keeps the notes back."""

from dataclasses import replace

from packproof.model.context import Context
from packproof.model.members import Member
from packproof.model.trial import Trial

from . import checks
from .exporting import ZIP, export, export_case
from .shapes import PLAINEST


def _withheld(context: Context, manifest: bytes) -> Trial:
    notes = {"ai/manifest.json": manifest, "ai/CONTEXT.md": b"# Notes\n"}
    level = replace(PLAINEST, others=[Member(name, data) for name, data in notes.items()])
    check = checks.reports(ai_context_withheld=None)
    return export(context, level, ZIP, check, "with its notes withheld", blame="EXPORT-8")


@export_case("export.ai.share-in-other-case", "EXPORT-8")
def share_in_other_case(context: Context) -> Trial:
    """The game matches the manifest's keys in any case, so 'Share' keeps the notes back too."""
    return _withheld(context, b'{"Share":false}')


@export_case("export.ai.share-null", "EXPORT-8")
def share_null(context: Context) -> Trial:
    """A null is no boolean, so the game cannot read the manifest and keeps the notes back."""
    return _withheld(context, b'{"share":null}')
