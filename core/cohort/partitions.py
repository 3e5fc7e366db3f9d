"""Ways to divide cases into groups. Each gives labels for every number of groups that is asked."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
from scipy.cluster import hierarchy
from scipy.cluster.vq import ClusterError, kmeans2, vq
from scipy.spatial.distance import pdist

from casekin.arrays import Floats, Ints
from casekin.cohort.girvan_newman import girvan_newman
from casekin.cohort.graphs import nearest_edges, relative_neighbourhood_edges

Partitions = dict[int, Ints]
"""Labels from 0, by the number of groups asked for. There may be fewer groups than that."""

MOST_FOR_GIRVAN_NEWMAN = 300
_LINKS = 10
_SMALLEST_SHARE = 0.02


def by_hierarchy(coordinates: Floats, counts: Sequence[int]) -> Partitions:
    """Ward's hierarchy, each cut tidied by k-means: an early merge is otherwise never undone."""
    tree = hierarchy.linkage(pdist(coordinates.round(9)), method="ward")
    partitions = {}
    for count in counts:
        labels = hierarchy.fcluster(tree, count, "maxclust") - 1
        try:
            start = centres(coordinates, labels)
            partitions[count] = kmeans2(coordinates, start, minit="matrix", missing="raise")[1]
        except ClusterError:  # a group ran empty
            partitions[count] = labels
    return partitions


def by_girvan_newman(
    similarities: Floats, coordinates: Floats, counts: Sequence[int]
) -> Partitions:
    """Cuts the relative neighbourhood graph at its busiest edges. Crumbs count as no group."""
    edges = relative_neighbourhood_edges(1 - similarities, unrelated=1.0)
    smallest = min(_SMALLEST_SHARE, 0.25 / max(counts)) * len(coordinates)
    partitions: Partitions = {}
    for labels in girvan_newman(len(coordinates), edges):
        large = np.bincount(labels) >= smallest
        if large.any():
            labels = _absorbed(coordinates, labels, np.flatnonzero(large))
        for count in counts:
            if count not in partitions and labels.max() + 1 >= count:
                partitions[count] = _merged(coordinates, labels, count)
        if len(partitions) == len(counts):
            break
    return {count: partitions.get(count, labels) for count in counts}


def by_louvain(similarities: Floats, coordinates: Floats, counts: Sequence[int]) -> Partitions:
    """Communities of the k nearest graph (Blondel et al.), merged down to each count."""
    graph = nx.empty_graph(len(coordinates))
    graph.add_edges_from(nearest_edges(1 - similarities, _LINKS, unrelated=1.0).tolist())
    partitions: Partitions = {}
    for resolution in 2.0 ** np.arange(6):
        labels = np.empty(len(coordinates), dtype=np.int64)
        for label, members in enumerate(
            nx.community.louvain_communities(graph, "", resolution, seed=0)
        ):
            labels[list(members)] = label
        for count in counts:
            if count not in partitions and labels.max() + 1 >= count:
                partitions[count] = _merged(coordinates, labels, count)
        if len(partitions) == len(counts):
            break
    return {count: partitions.get(count, labels) for count in counts}


def centres(coordinates: Floats, labels: Ints) -> Floats:
    return np.array([coordinates[labels == label].mean(axis=0) for label in np.unique(labels)])


def _absorbed(coordinates: Floats, labels: Ints, kept: Ints) -> Ints:
    """Cases outside the ``kept`` groups join the nearest of them."""
    inside = np.isin(labels, kept)
    nearest = vq(coordinates, centres(coordinates[inside], labels[inside]))[0]
    return np.where(inside, np.searchsorted(kept, labels), nearest)


def _merged(coordinates: Floats, labels: Ints, count: int) -> Ints:
    """Ward's merges, starting from the given groups."""
    if labels.max() < count:
        return labels
    tree = hierarchy.linkage(pdist(centres(coordinates, labels)[labels]), method="ward")
    return hierarchy.fcluster(tree, count, "maxclust") - 1
