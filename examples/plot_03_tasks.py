"""
How do I sample by task?
========================

Fit with ``y``, or on data that carries conditions, and name one when you sample.
"""

from matplotlib import pyplot

from gazegen import GazeAR
from gazegen.datasets import make_gaze
from gazegen.plotting import plot_trajectory

X = make_gaze(10, task="reading", random_state=0) + make_gaze(10, task="viewing", random_state=1)
model = GazeAR(max_iter=400, random_state=0).fit(X)

_, axes = pyplot.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
for task, ax in zip(model.classes_, axes, strict=True):
    plot_trajectory(None, model.sample(y=task), ax=ax).set_title(task)
