"""Saving and loading models, and opening those of earlier formats."""

from gazegen.persistence.files import load, save

__all__ = ["load", "save"]
