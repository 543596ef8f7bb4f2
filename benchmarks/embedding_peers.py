"""One timed fit of a peer, run by `embeddings.py` under that peer's own interpreter.

Each `prepare_*` function loads an edge list, and returns the node names and a function that fits
with the paper's settings. Only that function is timed. Keep this file valid for the peers' older
versions of Python.
"""

import json
import sys
import time

import numpy as np

DIMENSIONS, WALKS_PER_NODE, WALK_LENGTH, WINDOW, NEGATIVES = 100, 10, 80, 6, 5


def prepare_grape(path, threads, seed):
    from ensmallen import Graph, models

    graph = Graph.from_csv(
        edge_path=path,
        edge_list_separator="\t",
        edge_list_header=False,
        sources_column_number=0,
        destinations_column_number=1,
        directed=False,
        verbose=False,
    )
    model = models.SkipGram(
        embedding_size=DIMENSIONS,
        iterations=WALKS_PER_NODE,
        walk_length=WALK_LENGTH,
        window_size=WINDOW,
        number_of_negative_samples=NEGATIVES,
        epochs=1,
        return_weight=1.0,
        explore_weight=1.0,
        random_state=seed,
        verbose=False,
    )
    return graph.get_node_names(), lambda: model.fit_transform(graph)[0]


def prepare_fastnode2vec(path, threads, seed):
    from fastnode2vec import Graph, Node2Vec

    edges = np.loadtxt(path, str).tolist()
    graph = Graph(edges, directed=False, weighted=False, verbose=False)
    names = list(graph.node_names)

    def fit_vectors(length=WALK_LENGTH, walks=WALKS_PER_NODE):
        model = Node2Vec(graph, DIMENSIONS, length, WINDOW, workers=threads, seed=seed)
        model.train(epochs=walks, verbose=False)
        return model.wv[names]

    fit_vectors(2, 1)  # Warm-up: compiles the kernels.
    return names, fit_vectors


def prepare_pecanpy(path, threads, seed):
    from pecanpy.pecanpy import FirstOrderUnweighted

    graph = FirstOrderUnweighted(workers=threads, random_state=seed)
    graph.read_edg(path, weighted=False, directed=False)
    return graph.nodes, lambda: graph.embed(DIMENSIONS, WALKS_PER_NODE, WALK_LENGTH, WINDOW)


PEERS = {"grape": prepare_grape, "fastnode2vec": prepare_fastnode2vec, "pecanpy": prepare_pecanpy}

if __name__ == "__main__":
    peer, edges_path, vectors_path, threads, seed = sys.argv[1:]
    names, fit_vectors = PEERS[peer](edges_path, int(threads), int(seed))
    wall, cpu = time.perf_counter(), time.process_time()
    vectors = fit_vectors()
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))
    np.savez(vectors_path, nodes=np.array(names).astype(int), vectors=vectors)
