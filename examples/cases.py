"""The four two-state Poisson models of Rydén's section 7."""

import regimix as rx

NAMES = {"transition[0,1]": "a", "transition[1,0]": "b", "rate[0]": "θ1", "rate[1]": "θ2"}
CASES = {
    "A": (0.1, 0.4, 1, 4),
    "B": (0.1, 0.1, 1, 4),
    "C": (0.1, 0.4, 1, 2),
    "D": (0.1, 0.1, 1, 2),
}


def model(a, b, theta1, theta2):
    return rx.HMM(rx.Poisson([theta1, theta2]), [[1 - a, a], [b, 1 - b]])
