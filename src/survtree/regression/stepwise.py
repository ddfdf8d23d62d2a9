"""Stepwise selection of the terms of a model."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from survtree.regression.chi_square import ChiSquare
from survtree.regression.terms import Term

DIRECTIONS = ("forward", "backward", "both")

# The test of one term, in the model that holds the given terms (this one among them).
TermTest = Callable[[frozenset[int], int], ChiSquare]


@dataclass(frozen=True)
class Step:
    """A term that was "added" or "removed", and its test at that moment."""

    action: str
    term: str
    test: ChiSquare


def select_terms(
    terms: tuple[Term, ...], test: TermTest, direction: str, alpha_enter: float, alpha_remove: float
) -> tuple[frozenset[int], tuple[Step, ...]]:
    """The chosen terms, and the steps to them. Only "backward" starts from the full model.

    An interaction is in the model only together with those of its parts that are candidates.
    """
    everything = frozenset(range(len(terms)))
    parts = [{k for k in everything if terms[k].is_within(term)} for term in terms]
    model = everything if direction == "backward" else frozenset()
    visited = {model}
    steps: list[Step] = []

    def removal() -> tuple[int, ChiSquare] | None:
        free = [k for k in sorted(model) if not any(k in parts[other] for other in model)]
        weakest = max(((k, test(model, k)) for k in free), key=_weakness, default=None)
        return weakest if weakest and weakest[1].pvalue > alpha_remove else None

    def addition() -> tuple[int, ChiSquare] | None:
        ready = [k for k in sorted(everything - model) if parts[k] <= model]
        strongest = min(((k, test(model | {k}, k)) for k in ready), key=_weakness, default=None)
        return strongest if strongest and strongest[1].pvalue < alpha_enter else None

    while True:
        move = removal() if direction != "forward" else None
        if move is None and direction != "backward":
            move = addition()
        if move is None or model ^ {move[0]} in visited:
            return model, tuple(steps)
        term, result = move
        steps.append(Step("removed" if term in model else "added", terms[term].name, result))
        model ^= {term}
        visited.add(model)


def _weakness(candidate: tuple[int, ChiSquare]) -> tuple[float, float]:
    # In a large cohort several p-values are 0.
    test = candidate[1]
    if math.isnan(test.statistic):
        return 1.0, math.inf
    return test.pvalue, test.df - test.statistic
