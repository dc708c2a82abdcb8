"""Crammer and Singer's all-in-one machine: its strategy, its dual problem and the solver for that."""

from mcframe_strategies.crammer_singer.strategy import CrammerSinger

__all__ = ["CrammerSinger"]
