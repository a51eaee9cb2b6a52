"""Networks, data and files that the tests share."""

import numpy as np

from endopy.neural.aln.expression import MAX, MIN, Gate
from endopy.neural.aln.surface import Network, Pieces, Variables, bounds, numbered_names

# The four pieces of Armstrong's Profit example of 1995: slope, centre of x, centre of y.
PROFIT = np.array(
    [
        [816.86529039619438, 1.7702990822963769, 2994.8340402335371],
        [1922.1916650397479, 0.82127043576412129, 1729.704020484163],
        [-1762.6825244643219, 4.716319229966321, 2339.9582987926342],
        [-177.2009973281834, 3.155895093029772, 3179.9633956815619],
    ]
)
PROFIT_ADL = """\
ALN aProfit(2, 2) // profit against spending
{
  var 1 {  min = 0;  max = 5;  epsilon = 0.1;  }
  var 2 {  min = -5000;  max = 5000;  epsilon = 10;  }
  tree = AND(aLowExp, aHighExp);
}
subALN aLowExp  { var 1 { max = 3.5;  wmin = 0; }  tree = AND(2); }
subALN aHighExp { var 1 { min = 2.5;  wmax = 0; }  tree = AND(2); }
"""
PROFIT_SHL = """\
LoadADL "profit.adl"
aProfit.Train(1000, 250, 0.1, "profit.dat")
aProfit.Write("profit.aln")
aProfit.Eval(2, 1024, "profit.dat", "profout1.dat")

DTREE dProfit(aProfit, 2, 8) // the output is variable 2
dProfit.Write("profit.dtr")
dProfit.Eval("proftest.dat", "profout2.dat")
"""
RAMP_DTR = """\
VERSION = 1.0;
VARIABLES = 2;
x : [0, 4];
y : [-10, 10];
OUTPUT = y;
LINEARFORMS = 2;
0 : 2 (x - 1) - 1 (y - 2);
1 : 0 (x - 3) - 1 (y - 3);
BLOCKS = 2;
0 : MIN(0, 1);
1 : 1;
DTREE = 3;
0 : (x <= 2) ? 1 : 2;
1 : block 0;
2 : block 1;
"""


def profit(X):
    return (PROFIT[:, 2] + PROFIT[:, 0] * (X - PROFIT[:, 1])).min(axis=1)


def profit_rows(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 5, (200, 1))
    return X, profit(X) + rng.normal(0, 200, 200)


def write_profit(folder, seed=0):
    (folder / "profit.adl").write_text(PROFIT_ADL)
    (folder / "profit.shl").write_text(PROFIT_SHL)
    np.savetxt(folder / "profit.dat", np.column_stack(profit_rows(seed)))
    np.savetxt(folder / "proftest.dat", np.column_stack(profit_rows(seed + 100)))
    return folder / "profit.shl"


def network_of(tree, slopes, centres, heights, low=-1.0, high=1.0, output=None):
    pieces = Pieces(*(np.array(part, float) for part in (slopes, centres, heights)))
    d = pieces.slopes.shape[1]
    output = d if output is None else output
    box = np.array([np.full(d, low), np.full(d, high)], float)
    ends = np.insert(box, output, np.add(bounds(tree, pieces, box), [-1, 1]), axis=1)
    return Network(Variables(numbered_names(d + 1), *ends, output, False), np.full(d + 1, 0.01), tree, pieces)


def random_network(rng, direction=0):
    """Uneven gates over random pieces; every third has whole numbers, which makes ties and twins."""
    count = 0

    def grow(depth):
        nonlocal count
        if depth == 0 or (depth < 3 and rng.random() < 0.3):
            count += 1
            return count - 1
        return Gate(int(rng.choice([MIN, MAX])), tuple(grow(depth - 1) for _ in range(rng.integers(1, 5))))

    tree, d = grow(3), rng.integers(1, 4)
    parts = [rng.normal(size=(count, d)), rng.uniform(-1, 1, (count, d)), rng.normal(0, 0.5, count)]
    if rng.random() < 1 / 3:
        parts = [part.round() for part in parts]
    if direction:
        parts[0][:, 0] = direction * (0.1 + np.abs(parts[0][:, 0]))
    return network_of(tree, *parts, output=int(rng.integers(d + 1)))


def plain_value(tree, pieces, x):
    """The value and the active piece at one point, the first on ties."""
    if not isinstance(tree, Gate):
        value = pieces.heights[tree]
        for slope, offset in zip(pieces.slopes[tree], x - pieces.centres[tree], strict=True):
            value += slope * offset
        return value, tree
    results = [plain_value(child, pieces, x) for child in tree.children]
    return (max if tree.sign == MAX else min)(results, key=lambda result: result[0])


def rms(a, b):
    return np.sqrt(np.mean((a - b) ** 2))
