"""The callback that `fit` reports to."""

Record = dict[str, float]  # one epoch's figures


class Observer:
    """Told how training goes. This one ignores it."""

    def training_started(self, stage: int | None, share_done: float) -> None:
        """`stage` is None for a recipe that has only one. A resumed training has a share done already."""

    def step_done(self, share_done: float) -> None:
        pass

    def epoch_done(self, history: list[Record]) -> None:
        pass

    def training_ended(self) -> None:
        pass
