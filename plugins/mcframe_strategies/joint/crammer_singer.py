"""Crammer and Singer's all-in-one machine.

minimise    ½ Σ_c ‖w_c‖² + C Σᵢ ξᵢ
subject to  (w_yᵢ − w_c) · φ(xᵢ) ≥ 1 − ξᵢ  for every other class c,  and ξᵢ ≥ 0
"""

from mcframe_strategies.joint.strategy import JointMachine


class CrammerSinger(JointMachine):
    """One joint machine with a score for each class, and one slack for each row."""

    slack_for_each_class = False
