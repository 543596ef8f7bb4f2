# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["gensim>=4.4"]
# ///
"""Train gensim's skip-gram in an interpreter that gensim supports. See `gensim_trainer.py`.

The only argument is `Word2Vec`'s keyword arguments as JSON. Standard input is a sequence of `.npy`
arrays: the node frequencies, then the walks and the first and last learning rate of each batch,
then an empty batch. Each array is preceded by its byte count, as 8 big-endian bytes.
Standard output is the input and output weights, 2 × nodes × dimensions, as raw float32.
"""

import io
import json
import sys

import numpy as np
from gensim.models import Word2Vec


def read_array() -> np.ndarray:
    size = int.from_bytes(sys.stdin.buffer.read(8))
    return np.load(io.BytesIO(sys.stdin.buffer.read(size)))


def main() -> None:
    model = Word2Vec(**json.loads(sys.argv[1]))
    frequencies = read_array()
    # Strings, because gensim confuses integer words with row indices and samples wrong negatives.
    words = np.arange(len(frequencies)).astype(str).astype(object)
    model.build_vocab_from_freq({words[i]: frequencies[i] for i in np.flatnonzero(frequencies)})
    model.lifecycle_events = None
    while len(walks := read_array()):
        start_alpha, end_alpha = read_array()
        model.train(
            words[walks].tolist(),
            total_examples=len(walks),
            epochs=1,
            start_alpha=start_alpha,
            end_alpha=end_alpha,
        )
    weights = np.zeros((2, len(words), model.vector_size), np.float32)
    weights[:, [int(word) for word in model.wv.index_to_key]] = model.wv.vectors, model.syn1neg
    sys.stdout.buffer.write(weights.tobytes())


if __name__ == "__main__":
    main()
