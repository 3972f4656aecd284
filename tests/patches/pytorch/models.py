"""Graphs of a realistic shape and any size, for comparisons and benchmarks."""

import torch
from torch import fx, nn
from torch.nn import functional

WIDTH, HEADS = 16, 2


class Norm(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(WIDTH))

    def forward(self, x):
        return self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))


def rotate(x, cos, sin):
    half = x.shape[-1] // 2
    return x * cos + torch.cat([-x[..., half:], x[..., :half]], -1) * sin


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.before_attention, self.before_mlp = Norm(), Norm()
        self.q, self.k, self.v, self.o, self.gate, self.up, self.down = (nn.Linear(WIDTH, WIDTH) for _ in range(7))

    def forward(self, x, cos, sin, mask):
        h = self.before_attention(x)
        q, k, v = (linear(h).unflatten(-1, (HEADS, -1)).transpose(1, 2) for linear in (self.q, self.k, self.v))
        attended = functional.scaled_dot_product_attention(rotate(q, cos, sin), rotate(k, cos, sin), v, mask)
        x = x + self.o(attended.transpose(1, 2).flatten(2))
        h = self.before_mlp(x)
        return x + self.down(functional.silu(self.gate(h)) * self.up(h))


class Decoder(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.embedding = nn.Embedding(32, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(layers))
        self.norm = Norm()

    def forward(self, input_ids, attention_mask):
        angles = torch.arange(input_ids.shape[1])[:, None] * torch.linspace(0, 1, WIDTH // HEADS)
        shared = angles.cos(), angles.sin(), attention_mask[:, None, None, :] > 0
        x = self.embedding(input_ids)
        for layer in self.layers:
            x = layer(x, *shared)
        return self.norm(x)


def decoder(layers):
    """An exported decoder in the style of Llama."""
    return torch.export.export(Decoder(layers), (torch.arange(6)[None], torch.ones(1, 6)))


def encoder(layers):
    """torch's own transformer encoder, exported."""
    layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, dropout=0, batch_first=True)
    return torch.export.export(nn.TransformerEncoder(layer, layers), (torch.ones(1, 6, WIDTH),))


def chain(nodes, period):
    """A line of calls, of which every `period`th is rsqrt."""
    graph = fx.Graph()
    value = graph.placeholder("x")
    for position in range(1, nodes + 1):
        value = graph.call_function(
            torch.ops.aten.sin.default if position % period else torch.ops.aten.rsqrt.default, (value,)
        )
    graph.output(value)
    return fx.GraphModule({}, graph)
