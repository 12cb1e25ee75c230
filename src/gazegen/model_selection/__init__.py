"""Compare generators on your own data, or in the four standard experiments."""

from gazegen.model_selection.comparison import compare
from gazegen.model_selection.experiments import EXPERIMENTS, run_experiment

__all__ = ["EXPERIMENTS", "compare", "run_experiment"]
