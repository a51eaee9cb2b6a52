"""Who is still at risk at each event of right-censored data, and the sums over them that Cox's model needs.

Tied events follow Efron's method: for the l-th of d, counted from 0, the tied rows count `1 - l / d` times.
Values may have any leading axes; the last runs over the rows, or over the events in order of time.
"""

import numpy as np


class RiskSets:
    """`events` are the rows that end in one, and `event_weights` the mean weight of those that tie with each."""

    def __init__(self, times: np.ndarray, is_event: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.weights = np.ones(len(times)) if weights is None else weights
        is_event = (is_event > 0) & (self.weights > 0)
        # From the last to the first, so that each risk set is a running sum. A row that is censored at the time of
        # an event is still at risk of it.
        self._order = np.lexsort((is_event, -times))
        places = np.flatnonzero(is_event[self._order])[::-1]
        self.events = self._order[places]
        when = times[self.events]
        self._until = np.searchsorted(when, times, "right")
        self._before = np.where(is_event, np.searchsorted(when, times), self._until)
        first, last = self._before[self.events], self._until[self.events]
        self._ties = last - first
        self._tied = bool((self._ties > 1).any())
        self._gone = (np.arange(len(when)) - first) / self._ties
        self._with_ties, self._without_ties = places[first] + 1, places[last - 1]
        self.event_weights = self.tie_means(self.weights[self.events])

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sum of `values` over the rows at risk."""
        running = _running(values.take(self._order, axis=-1))
        whole = running.take(self._with_ties, axis=-1)
        if not self._tied:
            return whole
        return whole - self._gone * (whole - running.take(self._without_ties, axis=-1))

    def accrued(self, steps: np.ndarray) -> np.ndarray:
        """For each row, the sum of `steps` over the events that it was at risk of. The transpose of `sums`."""
        whole = _running(steps).take(self._until, axis=-1)
        if not self._tied:
            return whole
        spared = _running(steps * self._gone)
        return whole - spared.take(self._until, axis=-1) + spared.take(self._before, axis=-1)

    def tie_means(self, values: np.ndarray) -> np.ndarray:
        """For each event, the mean of `values` over the events that tie with it."""
        if not self._tied:
            return values
        running = _running(values)
        last, first = (running.take(end[self.events], axis=-1) for end in (self._until, self._before))
        return (last - first) / self._ties

    def cumulative_hazard(self) -> np.ndarray:
        """Nelson and Aalen's estimate at each row's time: the events that it would expect if all rows were alike."""
        return self.accrued(self.event_weights / self.sums(self.weights))


def _running(values: np.ndarray) -> np.ndarray:
    """The sums of the first 0, 1, 2, ... values."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums
