"""The inputs that a page offers. A case is a pure function of its site, so they are forged once more."""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Final

from packproof.cases.catalogue import all_cases
from packproof.model.case import Case
from packproof.model.context import Context
from packproof.model.results import CaseResult
from packproof.model.trial import Folder
from packproof.text import byte_size

LARGEST: Final = 2**20
IN_ALL: Final = 8 * 2**20


@dataclass(frozen=True)
class Download:
    name: str = ""
    size: str = ""
    base64: str = ""
    left_out: str = ""
    """Why there is none."""


def downloads(
    results: Iterable[CaseResult], cases: Mapping[str, Case], context: Context
) -> dict[str, Download]:
    """Those that come first get the room. Their absolute names aim into a yard that no longer exists."""
    found, room = {}, IN_ALL
    for result in results:
        case = cases[result.id]
        # A name in a fuzzer's finding may point anywhere, so those stay in their folder.
        if case.build is None or case.id not in all_cases():
            continue
        work = result.store.rpartition("/")[0]
        trial = case.build(replace(context, store=result.store, inputs=f"{work}/input", far_outside=""))
        if trial.input is None:
            continue
        if isinstance(trial.input, Folder) or trial.beside:
            found[case.id] = Download(left_out="The input is more than one file")
        elif len(trial.input) > LARGEST:
            found[case.id] = Download(left_out=f"The input is over {byte_size(LARGEST)}")
        elif len(trial.input) > room:
            found[case.id] = Download(left_out=f"This page already holds its {byte_size(IN_ALL)} of inputs")
        else:
            room -= len(trial.input)
            suffix = "".join(case.input_name(trial).partition(".")[1:])
            data = base64.b64encode(bytes(trial.input)).decode()
            found[case.id] = Download(case.id + suffix, byte_size(len(trial.input)), data)
    return found
