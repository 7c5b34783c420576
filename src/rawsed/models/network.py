"""What rawsed knows of a network."""

from torch import Tensor, nn

from rawsed.models.spec import ModelSpec


class Network(nn.Module):
    """Maps waveforms (batch, samples) to logits (batch, samples / spec.frame, classes).

    Frame i describes the samples from i * spec.frame up to the next frame's. Any torch module can serve: building it
    through the registry gives it its `spec`.
    """

    spec: ModelSpec


class Chain(Network):
    """A front end, a body and a head, one after another."""

    def __init__(self, front_end: nn.Module, body: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.front_end = front_end
        self.body = body
        self.head = head

    def forward(self, waveforms: Tensor) -> Tensor:
        return self.head(self.body(self.front_end(waveforms)))
