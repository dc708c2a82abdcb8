"""Weston and Watkins' all-in-one machine, without biases and with a margin of 1. kernlab's manual has it as kbb-svc.

minimise    ½ Σ_c ‖w_c‖² + C Σᵢ Σ_c ξ_ic
subject to  (w_yᵢ − w_c) · φ(xᵢ) ≥ 1 − ξ_ic  for every other class c,  and ξ_ic ≥ 0
"""

from mcframe_strategies.joint.strategy import JointMachine


class WestonWatkins(JointMachine):
    """One joint machine with a score for each class, and a slack for each row and wrong class."""

    slack_for_each_class = True
