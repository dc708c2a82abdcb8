"""What the rules that play few matches have in common."""

import mcframe
from mcframe.calibration import OptionalProbabilities


class LazyPairwiseStrategy(OptionalProbabilities, mcframe.PairwiseStrategy):
    """A rule that leaves most matches unplayed, and so can give no probabilities."""

    unbeaten_wins = True

    def validate(self) -> None:
        super().validate()
        if self.probability:
            raise mcframe.UnsupportedError(
                f"{type(self).__name__} gives no probabilities, since those need the machine of every pair: "
                "use max-wins."
            )
