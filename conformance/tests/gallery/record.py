"""Finds a catching case for each flaw that has none on record, and writes the generated pages.

cd conformance/tests && python -m gallery.record [FLAW to search for again ...]
"""

import inspect
import json
import sys
from pathlib import Path

from packproof.cases.catalogue import all_cases
from packproof.model.requirements import requirements, sources

from .flawed import all_flaws
from .running import Catcher, likeliest_first

CATCHES = Path(__file__).with_name("catches.json")
ROOT = Path(__file__).parents[3]
NOTICE = "<!-- From here on this page is generated: cd conformance/tests && python -m gallery.record -->\n"
SCOPES = {"container": "Any unpacker", "level": "Level readers and exporters", "Game Maker": "Game Maker"}


def recorded():
    return json.loads(CATCHES.read_bytes())


def _in_order():
    def place(rule):
        family, _, number = rule.id.partition("-")
        return list(SCOPES).index(rule.scope), rule.level, family, int(number)

    return sorted(requirements().values(), key=place)


def _requirements():
    lines = []
    for scope, heading in SCOPES.items():
        lines += [f"\n## {heading}\n", "| Id | Level | Basis | Rule | Sources |", "|---|---|---|---|---|"]
        for rule in _in_order():
            if rule.scope == scope:
                link = f"[{rule.id}](traceability.md#{rule.id.lower()})"
                text = rule.text.replace("\\", "\\\\").replace("|", "\\|").replace("<", "&lt;")
                cited = ", ".join(f"[{sources()[name].title}][{name}]" for name in rule.sources)
                lines.append(f"| {link} | {rule.level} | {rule.basis} | **{rule.title}.** {text} | {cited} |")
    lines += ["", *(f"[{name}]: {source.url}" for name, source in sources().items())]
    return "\n".join(lines) + "\n"


def _traceability(catches):
    cases, flaws = all_cases().values(), all_flaws()
    distinct = sum(not case.repeat for case in cases)
    lines = [
        f"\n{len(requirements())} requirements, {len(cases)} cases ({distinct} without those that repeat "
        f"another under a wrapper) and {len(flaws)} flawed implementations."
    ]
    for rule in _in_order():
        citing = ", ".join(f"`{case.id}`" for case in cases if case.requirement is rule)
        lines += [f"\n## {rule.id}\n", f"{rule.level}: {rule.title}. Cases: {citing}\n"]
        lines += ["| Flawed implementation | Caught by |", "|---|---|"]
        for name, flaw in flaws.items():
            if flaw.requirement == rule.id:
                source = Path(inspect.getfile(flaw)).relative_to(ROOT).as_posix()
                lines.append(f"| [{name}](../{source}) | `{catches.get(name)}` |")
    return "\n".join(lines) + "\n"


def pages(catches):
    """Each generated page's path, and the text that it should have."""
    for name, body in (("requirements", _requirements()), ("traceability", _traceability(catches))):
        path = ROOT / "docs" / f"{name}.md"
        yield path, path.read_text("utf-8").partition(NOTICE)[0] + NOTICE + body


def main(again):
    flaws = all_flaws()
    catches = {
        name: id for name, id in recorded().items() if name in flaws.keys() - again and id in all_cases()
    }
    with Catcher() as catcher:
        for name in sorted(flaws.keys() - catches.keys()):
            result = catcher.first_catch(flaws[name], likeliest_first(flaws[name]))
            print(
                name, f"is caught by {result.id} [{result.kind}]" if result else "is NOT CAUGHT", flush=True
            )
            catches |= {name: result.id} if result else {}
    CATCHES.write_text(json.dumps(catches, indent=1, sort_keys=True) + "\n", encoding="utf-8")
    for path, text in pages(catches):
        path.write_text(text, encoding="utf-8")
    return 0 if len(catches) == len(flaws) else 1


if __name__ == "__main__":
    sys.exit(main(set(sys.argv[1:])))
