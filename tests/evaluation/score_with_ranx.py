"""Print ranx's value of each metric for each query in the JSON on standard input.

It runs in its own process because importing ranx changes numba's threading layer.
"""

import json
import sys

from ranx import Qrels, Run, evaluate

qrels, lists, metrics = json.load(sys.stdin)
run = {query: {item: -rank for rank, item in enumerate(items)} for query, items in lists.items()}
scores = evaluate(Qrels(qrels), Run(run), metrics, return_mean=False)
json.dump({metric: values.tolist() for metric, values in scores.items()}, sys.stdout)
