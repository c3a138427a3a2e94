"""The forgiving extractor as a command. It takes the input, the output and the three limits."""

import sys

from .safe import Forgiving

if __name__ == "__main__":
    input, output, *numbers = sys.argv[1:]
    limits = dict(zip(("entries", "entry_bytes", "total_bytes"), map(int, numbers), strict=True))
    reply = Forgiving().archive_extract(input, output, None, limits)
    print(reply, file=sys.stderr)
    sys.exit(0 if reply["result"] == "Ok" else 3)
