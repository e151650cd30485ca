"""The figures that the Wasserstein paper and the lecture print."""

from typing import NamedTuple

PARITY, ODDS = "demographic_parity", "equalized_odds"
Figures = tuple[float, float, float | None]


class Row(NamedTuple):
    """A row of Table 1, with its (ACC, DI, EMD) for each set."""

    criterion: str
    method: str
    penalty_weight: float
    adult: Figures | None = None
    bank: Figures | None = None
    celeba: Figures | None = None


# fmt: off
TABLE1 = (
    Row(PARITY, "unfair",      0.0,  (84.5, .19, .18),  (90.3, .14, .16),  (77.9, .46, .38)),
    Row(PARITY, "csvm",        0.0,  (79.4, .02, None), (90.0, .02, None), None),
    Row(PARITY, "wasserstein", 0.9,  (80.7, .01, .02),  (90.0, .01, .01),  (71.2, .06, .05)),
    Row(PARITY, "jensen",      3.0,  (80.3, .03, .04),  (87.2, .07, .05),  (74.1, .18, .17)),
    Row(PARITY, "wasserstein", 0.65, (83.2, .07, .03),  (90.2, .01, .02),  (74.6, .18, .17)),
    Row(PARITY, "jensen",      1.0,  (83.9, .09, .09),  (90.4, .09, .08),  (75.4, .23, .22)),
    Row(ODDS,   "unfair",      0.0,  (84.5, .19, .18),  (89.9, .07, .08),  (78.1, .48, .38)),
    Row(ODDS,   "wasserstein", 1.0,  (81.0, .03, .05),  (89.2, .04, .05),  (77.2, .27, .23)),
    Row(ODDS,   "jensen",      2.0,  (81.9, .09, .08),  (89.1, .04, .05),  (77.1, .27, .23)),
)
# fmt: on

# Section 5: accuracy on the biased and on the switched colours.
FASHION = {"unfair": (0.94, 0.60), "fair": (0.87, 0.82)}

# The lecture's table: FID against the biased set, and raw FD.
LECTURE = {"unfair": (8.76, 0.539), "fair": (14.13, 0.0431)}
