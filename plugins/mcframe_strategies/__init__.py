"""The multiclass strategies of the maximum-margin family."""

import mcframe
from mcframe_strategies.ecoc import ECOC
from mcframe_strategies.joint.strategy import CrammerSinger, WestonWatkins
from mcframe_strategies.one_vs_rest import OneVsRest
from mcframe_strategies.pairwise.adag import ADAG
from mcframe_strategies.pairwise.ddag import DDAG
from mcframe_strategies.pairwise.lazy_wins import LazyWins
from mcframe_strategies.pairwise.libsvm_votes import LibsvmVotes
from mcframe_strategies.pairwise.max_wins import MaxWins
from mcframe_strategies.pairwise.radag import RADAG
from mcframe_strategies.tree import Tree

__all__ = [
    "ADAG",
    "DDAG",
    "ECOC",
    "RADAG",
    "CrammerSinger",
    "LazyWins",
    "LibsvmVotes",
    "MaxWins",
    "OneVsRest",
    "Tree",
    "WestonWatkins",
]


@mcframe.hookimpl
def mcframe_strategies() -> dict[str, type]:
    return {
        "one-vs-rest": OneVsRest,
        "1-v-r": OneVsRest,
        "ovr": OneVsRest,
        "max-wins": MaxWins,
        "ddag": DDAG,
        "adag": ADAG,
        "radag": RADAG,
        "lazy-wins": LazyWins,
        "libsvm-votes": LibsvmVotes,
        "ecoc": ECOC,
        "crammer-singer": CrammerSinger,
        "weston-watkins": WestonWatkins,
        "tree": Tree,
    }
