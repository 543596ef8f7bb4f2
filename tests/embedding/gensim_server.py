# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["gensim>=4.4"]
# ///
"""Run the script at `argv[1]` once per request, so that gensim is imported only once.

A request is a pickled (argument, standard input). The response is the pickled standard output.
"""

import io
import pickle
import runpy
import sys

script, requests, responses = sys.argv[1], sys.stdin.buffer, sys.stdout.buffer
while requests.peek(1):
    sys.argv[1], content = pickle.load(requests)
    sys.stdin, sys.stdout = io.TextIOWrapper(io.BytesIO(content)), io.TextIOWrapper(io.BytesIO())
    runpy.run_path(script, run_name="__main__")
    pickle.dump(sys.stdout.buffer.getvalue(), responses)
    responses.flush()
