# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["gensim>=4.4"]
# ///
"""Print, as JSON, the keys and vectors that gensim loads from each word2vec file named."""

import json
import sys

from gensim.models import KeyedVectors

loaded = map(KeyedVectors.load_word2vec_format, sys.argv[1:])
print(json.dumps([[each.index_to_key, each.vectors.tolist()] for each in loaded]))
