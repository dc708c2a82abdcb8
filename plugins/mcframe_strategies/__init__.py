"""Strategies that build a multiclass classifier from binary machines."""

import mcframe
from mcframe_strategies.adag import ADAG
from mcframe_strategies.ddag import DDAG
from mcframe_strategies.max_wins import MaxWins
from mcframe_strategies.one_vs_rest import OneVsRest

__all__ = ["ADAG", "DDAG", "MaxWins", "OneVsRest"]


@mcframe.hookimpl
def mcframe_strategies() -> dict[str, type]:
    return {
        "one-vs-rest": OneVsRest,
        "1-v-r": OneVsRest,
        "ovr": OneVsRest,
        "max-wins": MaxWins,
        "ddag": DDAG,
        "adag": ADAG,
    }
