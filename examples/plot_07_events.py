"""
Do fixations and saccades look right?
=====================================

`~gazegen.metrics.evaluate` gives each figure beside its floor, and each has a plot.
"""

from matplotlib import pyplot

from gazegen import GazeAR, metrics, plotting
from gazegen.datasets import make_gaze

X = make_gaze(16, 2400, random_state=0)
synthetic = GazeAR(max_iter=400, random_state=0).fit(X).sample(16)
print(metrics.evaluate(X, synthetic, n_draws=4).round(3))

_, axes = pyplot.subplots(2, 3, figsize=(11, 6), layout="constrained")
plots = [
    plotting.plot_event_histogram,
    plotting.plot_main_sequence,
    plotting.plot_returns,
    plotting.plot_spectrum,
    plotting.plot_heat_map,
    plotting.plot_variation,
]
for plot, ax in zip(plots, axes.flat, strict=True):
    plot(X, synthetic, ax=ax)
