"""Answers the hello with its argument, and then runs unpack.py for each request."""

import json
import sys

from unpack import main

for line in sys.stdin.buffer:
    request = json.loads(line)
    if request["op"] == "hello":
        print(sys.argv[1], flush=True)
    else:
        result = "Damaged" if main(request["input"], request["store"]) else "Ok"
        print(json.dumps({"id": request["id"], "result": result}), flush=True)
