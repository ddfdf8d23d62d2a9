"""A cache of curves, of bounded size."""

from collections.abc import Callable

from survtree.curves.curve import SurvivalCurve

_KEPT_STEPS = 2**22


class KeptCurves:
    """Makes curves, and keeps the first ones while there is room.

    A curve can grow when it is read, so it is weighed when the next one is asked for.
    """

    def __init__(self, make: Callable[[int], SurvivalCurve]) -> None:
        self._make = make
        self._kept: dict[int, tuple[SurvivalCurve, int]] = {}
        self._room = _KEPT_STEPS
        self._latest: tuple[int, SurvivalCurve] | None = None

    def __call__(self, key: int) -> SurvivalCurve:
        if (latest := self._latest) is not None:
            if latest[0] == key:
                return latest[1]
            self._weigh(*latest)
        kept = self._kept.get(key)
        curve = self._make(key) if kept is None else kept[0]
        self._latest = key, curve
        return curve

    def _weigh(self, key: int, curve: SurvivalCurve) -> None:
        self._room += self._kept.pop(key, (curve, 0))[1]
        if self._room > 0:
            self._kept[key] = curve, curve.size_in_steps
            self._room -= curve.size_in_steps
