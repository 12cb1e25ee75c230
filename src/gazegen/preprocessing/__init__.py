"""Transformers. They keep the number, order, labels, signals and form of recordings."""

from gazegen.preprocessing.degrees import PixelsToDegrees
from gazegen.preprocessing.resampler import Resampler
from gazegen.preprocessing.steps import GapInterpolator, Increments, StepMagnitude
from gazegen.preprocessing.tokenizer import StepTokenizer

__all__ = [
    "GapInterpolator",
    "Increments",
    "PixelsToDegrees",
    "Resampler",
    "StepMagnitude",
    "StepTokenizer",
]
