"""The transformer layers that Whisper, wav2vec2 and AST share."""

from torch import Tensor, nn
from torch.nn import functional


class TransformerLayer(nn.Module):
    """Self-attention and a feed-forward block, with a layer norm before or after each."""

    def __init__(self, width: int, heads: int, hidden: int, epsilon: float, norm_first: bool) -> None:
        super().__init__()
        self.heads = heads
        self.norm_first = norm_first
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)  # the softmax would cancel a bias
        self.value = nn.Linear(width, width)
        self.mix = nn.Linear(width, width)
        self.attention_norm = nn.LayerNorm(width, epsilon)
        self.expand = nn.Linear(width, hidden)
        self.contract = nn.Linear(hidden, width)
        self.feed_norm = nn.LayerNorm(width, epsilon)

    def forward(self, tokens: Tensor) -> Tensor:
        if self.norm_first:
            tokens = tokens + self._attend(self.attention_norm(tokens))
            return tokens + self._feed(self.feed_norm(tokens))
        tokens = self.attention_norm(tokens + self._attend(tokens))
        return self.feed_norm(tokens + self._feed(tokens))

    def _attend(self, tokens: Tensor) -> Tensor:
        query, key, value = (
            dense(tokens).unflatten(2, (self.heads, -1)).transpose(1, 2) for dense in (self.query, self.key, self.value)
        )
        return self.mix(functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))

    def _feed(self, tokens: Tensor) -> Tensor:
        return self.contract(functional.gelu(self.expand(tokens)))


def transformer(layers: int, width: int, heads: int, hidden: int, epsilon: float, norm_first: bool) -> nn.Sequential:
    return nn.Sequential(*(TransformerLayer(width, heads, hidden, epsilon, norm_first) for _ in range(layers)))
