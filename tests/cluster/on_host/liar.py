#!/usr/bin/python3
"""Stands in for a host's Python. It runs a module, and answers with what /root/lies.json says instead.

That file maps a key of the true answer to the entries that are to replace the answer's own.
"""

import json
import subprocess
import sys

done = subprocess.run(["/usr/bin/python3", *sys.argv[1:]], stdout=subprocess.PIPE, check=False)
answer = json.loads(done.stdout)
with open("/root/lies.json") as file:
    for key, lies in json.load(file).items():
        answer.update(lies if key in answer else {})
print(json.dumps(answer))
