"""How segments meet dots, boxes and each other. Points lie along the last axis, and arguments broadcast."""

import numpy as np


def distance_to(points: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The distance from each point to each segment."""
    (dx, dy), (px, py) = _xy(stops - starts), _xy(points - starts)
    share = np.clip((px * dx + py * dy) / (dx * dx + dy * dy + 1e-9), 0, 1)
    return np.hypot(px - share * dx, py - share * dy)


def cuts_box(centres: np.ndarray, halves: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Whether each segment passes through each box, given by its centre and half its size."""
    (dx, dy), (px, py), (wide, high) = (
        _xy((stops - starts) / 2),
        _xy(centres - (starts + stops) / 2),
        _xy(halves),
    )
    return (
        (np.abs(px) < wide + np.abs(dx))
        & (np.abs(py) < high + np.abs(dy))
        & (np.abs(px * dy - py * dx) < wide * np.abs(dy) + high * np.abs(dx))
    )


def crosses(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Whether the segments a-b and c-d cross. Sharing an end is not crossing."""
    return (_turn(a, b, c) * _turn(a, b, d) < -1e-6) & (_turn(c, d, a) * _turn(c, d, b) < -1e-6)


def overlap(
    centres: np.ndarray, halves: np.ndarray, others: np.ndarray, other_halves: np.ndarray
) -> np.ndarray:
    """Whether each box overlaps each other box."""
    (px, py), (wide, high) = _xy(centres - others), _xy(halves + other_halves)
    return (np.abs(px) < wide) & (np.abs(py) < high)


def _turn(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    (bx, by), (cx, cy) = _xy(b - a), _xy(c - a)
    return bx * cy - by * cx


def _xy(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return points[..., 0], points[..., 1]
