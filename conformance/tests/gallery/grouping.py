"""Measures how many flawed implementations are reported as exactly one problem.

cd conformance/tests && python -m gallery.grouping [HOW MANY, as a seeded sample | FLAW ...]
"""

import sys
from functools import cache
from random import Random

from packproof.cases.catalogue import all_cases
from packproof.judging.problems import problems_in

from .flawed import all_flaws
from .record import recorded
from .running import SOUND, session_for


def _results(exhibit, catch):
    """Bombs and the like take most of a run's time, so they are sent only to a flaw that one catches."""
    costly = (".bomb.", ".default.", "roundtrip.", ".generated.")
    left_out = [word for word in costly if word not in catch]
    cases = [case for case in all_cases().values() if not any(word in case.id for word in left_out)]
    with session_for(exhibit, timeout=5, generated=200) as session:
        return [session.run(case) for case in cases]


@cache
def _failing(sound, catch):
    return {result.id for result in _results(sound, catch) if result.kind}


def new_problems(flaw, catch):
    """Those that the implementation which the flaw was put into does not have."""
    sound = next(base for base in flaw.__mro__ if base in SOUND)
    before = _failing(sound, ".bomb." * (".bomb." in catch))
    return problems_in(result for result in _results(flaw, catch) if result.id not in before)


def main(words):
    flaws, catches = all_flaws(), recorded()
    names = words if words and not words[0].isdigit() else Random(1).sample(sorted(flaws), len(flaws))
    names = names[: int(words[0])] if words and words[0].isdigit() else names
    single = 0
    for name in names:
        problems = new_problems(flaws[name], catches[name])
        single += len(problems) == 1
        print(name, *(f"\n    {p.id}: {len(p.cases)}, {' '.join(p.cases[:4])}" for p in problems), flush=True)
    print(f"{single} of {len(names)} gave exactly one new problem.")


if __name__ == "__main__":
    main(sys.argv[1:])
