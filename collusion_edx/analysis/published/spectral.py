"""Peng (2024): spectral clustering of the graph of nearest neighbours by matching answers."""

import numpy as np
from scipy.linalg import eigh, qr, svd
from scipy.sparse.csgraph import laplacian

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.groups import groups_of

from .distances import AnswerDistance
from .fixed_rule import CLOSEST_PAIRS
from .survey import Clustering, Survey, untested

LEARNERS_PER_CLUSTER = 4  # Chosen, for when the settings give no number of clusters.
LARGEST_GRAPH = 1_000  # The decomposition's time grows with the cube of this.
SMALL_CLUSTER = 5  # Up to this mean size, a dense decomposition is faster than a sparse one.
FAINT = 1e-9


def run(survey: Survey) -> Clustering:
    settings = survey.settings
    rows = np.arange(len(survey.answers))
    if len(rows) > LARGEST_GRAPH:
        seeds = survey.closest_learners(CLOSEST_PAIRS)
        rows = np.sort(survey.around(seeds, settings.neighbours, LARGEST_GRAPH))

    graph = neighbour_graph(AnswerDistance(survey.matrix.first[rows], settings.min_shared), settings.neighbours)
    linked = graph.any(1)
    rows, graph = rows[linked], graph[np.ix_(linked, linked)]
    clusters = min(settings.clusters or max(len(rows) // LEARNERS_PER_CLUSTER, 1), len(rows))
    groups = [rows[members] for members in groups_of(cluster(graph, clusters, settings.seed))]
    statistics = {"clusters": clusters, "neighbours": settings.neighbours, "clustered": len(rows)}
    firsts = AnswerDistance(survey.matrix.first, settings.min_shared)
    return Clustering(survey.tightest_first(groups), statistics, "first_answer_distance", untested(firsts.pairs))


def neighbour_graph(answers: AnswerDistance, neighbours: int) -> Floats:
    """A link weighs the pair's odds of matching, or half of that where only one is among the other's nearest.

    Plain similarities differ so little that a close pair would be lost among those who have it as a neighbour.
    """
    rows = np.arange(len(answers))
    graph = np.zeros((len(rows), len(rows)))
    if len(rows):
        others, distances = answers.nearest(rows, neighbours)
        own, rank = np.nonzero(distances < 1)
        distance = distances[own, rank]
        graph[own, others[own, rank]] = (1 - distance) / (distance + 1 / max(answers.codes.shape[1], 1))
    return (graph + graph.T) / 2


def cluster(graph: Floats, clusters: int, seed: int) -> Ints:
    learners = len(graph)
    if clusters <= 1:
        return np.zeros(learners, np.intp)
    if clusters == learners:
        return np.arange(learners)
    # A faint path connects the graph, as the embedding needs. It is cut there first.
    graph = graph + FAINT * (np.eye(learners, k=1) + np.eye(learners, k=-1))
    if learners <= SMALL_CLUSTER * clusters:
        return _small_clusters(graph, clusters)
    from sklearn.cluster import spectral_clustering  # It takes longer to load than a class takes to scan.

    labels: Ints = spectral_clustering(
        graph, n_clusters=clusters, eigen_solver="arpack", assign_labels="cluster_qr", random_state=seed % 2**32
    )
    return labels


def _small_clusters(graph: Floats, clusters: int) -> Ints:
    """As scikit-learn's, which for so many clusters would work out every eigenvector, in three times as long.

    The labels come from a pivoted QR decomposition (Damle, Minden and Ying, 2019).
    """
    normalised, root_degrees = laplacian(graph, normed=True, return_diag=True)
    embedding = eigh(normalised, subset_by_index=(0, clusters - 1))[1] / root_degrees[:, None]
    pivots = qr(embedding.T, mode="r", pivoting=True)[1][:clusters]
    left, _, right = svd(embedding[pivots].T)
    labels: Ints = abs(embedding @ (left @ right)).argmax(1)
    return labels
