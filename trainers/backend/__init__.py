"""Evaluating a policy through a game backend."""

from trainers.backend.evaluation import evaluate
from trainers.backend.report import Report

__all__ = ["Report", "evaluate"]
