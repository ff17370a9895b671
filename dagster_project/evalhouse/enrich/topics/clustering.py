"""Finds the centres of topics among vectors, and the nearest centre for each vector."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import issparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from evalhouse.core.arrays import Floats, Ints
from evalhouse.enrich.topics.embedding import Vectors

_FEWEST_MEMBERS, _FEWEST_WITH_FEATURE = 5, 3
_DIMENSIONS = 100
_MOST_BY_DEFAULT = 50
_REACH = 0.4


@dataclass(frozen=True)
class Centre:
    """A topic's mean direction. A request less similar to it than `floor` is not of that topic."""

    vector: Floats
    floor: float


def usual_count(requests: int) -> int:
    """How many topics to look for when the config does not say."""
    return min(round(math.sqrt(requests / 2)), _MOST_BY_DEFAULT)


def find_centres(vectors: Vectors, count: int, *, seed: int = 0) -> list[Centre]:
    """Up to `count` centres by k-means, largest cluster first. Tiny clusters are left out.

    Sparse vectors are clustered after a truncated SVD.
    """
    points = vectors
    with threadpool_limits(1):  # so that the result does not depend on the number of cores
        if issparse(vectors):
            points = normalize(TruncatedSVD(_DIMENSIONS, random_state=seed).fit_transform(vectors))
        distinct = len(np.unique(points.round(3), axis=0))
        labels = KMeans(min(count, distinct), n_init=3, random_state=seed).fit_predict(points)
    centres, sizes = centres_of(vectors, labels), np.bincount(labels)
    return [centres[label] for label in sorted(centres, key=lambda label: -sizes[label])]


def centres_of(vectors: Vectors, labels: Ints) -> dict[int, Centre]:
    """The centre of each label that has enough vectors.

    Sparse centres leave out the features of only one or two vectors, such as a rare name's.
    """
    is_shared = vectors.getnnz(axis=0) >= _FEWEST_WITH_FEATURE if issparse(vectors) else True
    centres = {}
    for label in np.flatnonzero(np.bincount(labels) >= _FEWEST_MEMBERS):
        members = vectors[labels == label]
        [mean] = normalize(np.asarray(members.mean(axis=0)).reshape(1, -1) * is_shared)
        if mean.any():
            centres[int(label)] = Centre(mean, _REACH * float(np.median(members @ mean)))
    return centres


def nearest(vectors: Vectors, centres: Sequence[Centre]) -> Ints:
    """The place of each vector's nearest centre, counted from 1, or 0 if it is near none."""
    if not centres:
        return np.zeros(vectors.shape[0], np.intp)
    similarity = np.asarray(vectors @ np.stack([each.vector for each in centres]).T)
    best = similarity.argmax(axis=1)
    floors = np.array([each.floor for each in centres])
    return np.where(similarity.max(axis=1) > floors[best], best + 1, 0)
