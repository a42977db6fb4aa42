"""Alternatives to a model that rely less on some of its columns. No group enters here."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve

from fairtrim.compression.compressor import Compressor
from fairtrim.compression.indicators import Indicators
from fairtrim.compression.losses import Loss
from fairtrim.compression.monotone import Projection
from fairtrim.compression.newton import penalties
from fairtrim.compression.search import Fit
from fairtrim.compression.splits import Place, Split, rows_at, split_at
from fairtrim.rows.budget import Budget

#: So many of the weightiest columns are dropped and halved one at a time, and so many in pairs.
SINGLES, PAIRED = 12, 4
#: Further mixes are drawn, in which a column is dropped, halved or kept with these chances. With
#: the others that makes about 65 models, where a usual search has 40.
MIXES, CHANCES = 20, {1.0: 0.15, 0.5: 0.3, 0.0: 0.55}

#: For some columns, the share of their effect that is taken away. At 1 they are not read at all.
Recipe = Mapping[int, float]


class Alternatives:
    """Each keeps the model's other splits, and is refitted to its scores less those effects."""

    def __init__(self, compressor: Compressor, fit: Fit) -> None:
        self.compressor, self.fit, self.matrix = compressor, fit, compressor.search.own.matrix
        self.weights = compressor.targets.loss.derivatives(fit.raw)[1]
        self._below = {split.place: split for split in fit.splits}
        self._steps = dict(zip(fit.splits, fit.coefficients[1:], strict=True))
        self._effect, self._trees = cache(self._effect_of), cache(self._trees_without)

    def recipes(self) -> list[Recipe]:
        """The same for the same model, whatever the groups and the limits."""
        sizes: dict[int, float] = {}
        for split, step in self._steps.items():
            moved = (step**2 * self.weights[split.sides[split.smaller]].sum(0)).sum()
            for column in split.columns:
                sizes[column] = sizes.get(column, 0) + moved / len(split.columns)
        columns = sorted(sizes, key=sizes.__getitem__, reverse=True)[:SINGLES]
        found = [{column: share} for share in (1.0, 0.5) for column in columns]
        pairs = product(combinations(columns[:PAIRED], 2), product((1.0, 0.5), repeat=2))
        found += [dict(zip(pair, shares, strict=True)) for pair, shares in pairs]
        shape, chances = (MIXES, len(columns)), list(CHANCES.values())
        for shares in np.random.default_rng(0).choice(list(CHANCES), shape, p=chances).tolist():
            found.append({c: share for c, share in zip(columns, shares, strict=True) if share})
        distinct = {frozenset(each.items()): each for each in found if each}
        return [each for each in distinct.values() if sum(each.values()) < len(sizes)]

    def fitted(self, recipe: Recipe) -> Fit:
        """The model of a recipe, by least squares on the sums."""
        target = self.fit.raw - self._removed(recipe)
        splits, hessians, projections = self._trees(_dropped(recipe))
        indicators = Indicators(splits, len(target), self.compressor.workers)
        pulls = indicators.column_sums(self.weights * target).T
        columns = [solve(*each, assume_a="pos") for each in zip(hessians, pulls, strict=True)]
        columns = [
            project(own) for project, own in zip(projections, columns, strict=False)
        ] or columns
        coefficients = np.column_stack(columns)
        return Fit(splits, coefficients, indicators.row_sums(coefficients)).without_flat_splits()

    def filled(self, fit: Fit, recipe: Recipe, budget: Budget) -> Fit:
        """The same with the nodes that it has freed spent again, so that fewer scores are equal."""
        target = self.compressor.targets.raw - self._removed(recipe)
        loss = Loss("identity", target, self.weights.mean(1))
        return self.compressor.without(_dropped(recipe)).fill(fit, budget, 1, loss)

    def described(self, recipe: Recipe) -> str:
        """A recipe in words."""
        names, words = self.compressor.inputs.columns, []
        for share, start in ((1, "without"), (0.5, "with half the effect of")):
            if own := [repr(names[each].name) for each in recipe if recipe[each] == share]:
                words.append(f"{start} {', '.join(own)}")
        return " and ".join(words)

    def _removed(self, recipe: Recipe) -> NDArray:
        return np.sum([share * self._effect(column) for column, share in recipe.items()], axis=0)

    def _effect_of(self, column: int) -> NDArray:
        """Each row's sums, less what they would be on average if the column were not known."""
        unknowing, every = np.zeros_like(self.fit.raw), rows_at(None, len(self.fit.raw))
        waiting = [(split, every, 1.0) for split in self.fit.splits if split.place is None]
        while waiting:
            split, rows, chance = waiting.pop()
            sides, chances = split.sides, np.full(2, chance)
            if split.rule.feature == column:
                sizes = np.array(list(map(len, sides)))
                sides, chances = (rows, rows), chance * sizes / max(sizes.sum(), 1)
            elif column in split.columns:
                sides = split.rule.partition(self.matrix, rows)
            unknowing[sides[split.smaller]] += chances[split.smaller] * self._steps[split]
            for side in (0, 1):
                if child := self._below.get((split, side)):
                    waiting.append((child, sides[side], chances[side]))
        return self.fit.raw - self.fit.coefficients[0] - unknowing

    def _trees_without(
        self, columns: frozenset[int]
    ) -> tuple[list[Split], NDArray, list[Projection]]:
        splits = list(self._lifted(columns))
        indicators = Indicators(splits, len(self.fit.raw), self.compressor.workers)
        ridges = penalties(len(splits) + 1, self.compressor.ridge_at(self.fit.n_nodes))
        hessians = indicators.gram(self.weights) + np.diag(ridges)
        order = self.compressor.search.order(splits)
        return splits, hessians, [] if order is None else [Projection(order, h) for h in hessians]

    def _lifted(self, columns: frozenset[int]) -> Iterator[Split]:
        """The splits on other columns. Where one on these was, its larger child moves up."""
        places: dict[Place, Place] = {None: None}
        for split in self.fit.splits:
            if split.place not in places:
                continue
            place = places[split.place]
            if split.rule.feature in columns:
                sides = [s for s in (1 - split.smaller, split.smaller) if (split, s) in self._below]
                places |= {(split, side): place for side in (sides[:1] if place else sides)}
            else:
                own = split if place == split.place else split_at(place, split.rule, self.matrix)
                places |= {(split, side): (own, side) for side in (0, 1)}
                yield own


def _dropped(recipe: Recipe) -> frozenset[int]:
    return frozenset(column for column, share in recipe.items() if share == 1)
