"""An exhibit as a command. It takes the class, its method, the input, the output and the three limits."""

import sys

from packproof.adapters import host

if __name__ == "__main__":
    exhibit, method, input, output, *numbers = sys.argv[1:]
    limits = dict(zip(("entries", "entry_bytes", "total_bytes"), map(int, numbers), strict=True))
    request = {"input": input, "store": output, "passphrase": None, "limits": limits}
    reply = host.call(getattr(host.load(exhibit), method), request)
    print(reply, file=sys.stderr)
    sys.exit(0 if reply["result"] == "Ok" else 3)
