"""Our forest's trees, which are grown only when they are needed, and only as many as are."""

from collections.abc import Callable

from fairsift._forest.predictor import Trees

# A forest with more nodes than this is explained by its first few trees, since more rows help the
# estimates more than more trees do. They are as many as have this many nodes, within these limits.
_MOST_NODES, _FEWEST_TREES, _MOST_TREES = 500_000, 4, 16


class LazyForest:
    """Calling it gives all `n_trees`. `grow` gives the first so many, which are always the same."""

    def __init__(self, grow: Callable[[int], Trees], n_trees: int) -> None:
        self._grow, self._n_trees = grow, n_trees
        self._whole: Trees | None = None

    def __call__(self) -> Trees:
        whole = self._whole = self._whole or self._grow(self._n_trees)
        return whole

    def first_trees(self) -> Trees | None:
        """Return the few trees that stand for a very large forest, or None for a smaller one."""
        if self._whole is not None:
            return first_trees(self._whole)
        count = _count(len(self._grow(1).nodes), self._n_trees)
        return self._grow(count) if count else None

    def release(self) -> None:
        """Free the trees. They are grown again if they are asked for."""
        self._whole = None


def first_trees(forest: Trees) -> Trees | None:
    """Return the few trees that stand for a very large forest, or None for a smaller one."""
    n_trees = len(forest.roots)
    count = _count(int(forest.roots[1]), n_trees) if n_trees > 1 else None
    return forest.first(count) if count else None


def _count(nodes_in_a_tree: int, n_trees: int) -> int | None:
    count = min(max(_MOST_NODES // nodes_in_a_tree, _FEWEST_TREES), _MOST_TREES)
    return count if nodes_in_a_tree * n_trees > _MOST_NODES and count < n_trees else None
