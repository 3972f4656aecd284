"""Real architectures at small size, each with sets of operators to leave to PyTorch."""

import pytest
import torch
from torch import nn

transformers = pytest.importorskip("transformers")

TEXT = {"vocab_size": 32, "max_position_embeddings": 16, "pad_token_id": 0, "use_cache": False}
LAYER = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}


class HiddenState(nn.Module):
    """Calls a transformers model with the named inputs, and returns its last hidden state."""

    def __init__(self, config, *names):
        super().__init__()
        self.model = transformers.AutoModel.from_config(config)
        self.names = names

    def forward(self, first, second=None):
        return self.model(**dict(zip(self.names, (first, second), strict=False))).last_hidden_state


def _tokens():
    return torch.randint(3, 32, (3, 5))


def _mask():
    return torch.tensor([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0], [1, 1, 1, 1, 0]])


def resnet(layers=1):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4, 8], depths=[layers, 1], layer_type="basic")
    return HiddenState(config, "pixel_values"), (torch.randn(3, 3, 16, 16),)


def encoder(layers=1):
    config = transformers.BertConfig(num_hidden_layers=layers, **TEXT, **LAYER)
    return HiddenState(config, "input_ids", "attention_mask"), (_tokens(), _mask())


def decoder(layers=1):
    config = transformers.LlamaConfig(num_hidden_layers=layers, num_key_value_heads=1, **TEXT, **LAYER)
    return HiddenState(config, "input_ids", "attention_mask"), (_tokens(), _mask())


def encoder_decoder(layers=1):
    config = transformers.T5Config(num_layers=layers, d_model=16, d_ff=32, d_kv=8, num_heads=2, **TEXT)
    return HiddenState(config, "input_ids", "decoder_input_ids"), (_tokens(), _tokens())


IN_TORCH = {
    resnet: [
        ["add.Tensor", "convolution.default"],
        ["_native_batch_norm_legit_no_training.default", "max_pool2d.default"],
        ["relu.default"],
        ["add.Tensor"],
    ],
    encoder: [
        ["embedding.default", "add.Tensor", "gelu.default"],
        ["native_layer_norm.default", "expand.default"],
        ["linear.default", "permute.default"],
        ["gelu.default", "reshape.default"],
    ],
    decoder: [
        ["mul.Tensor", "rsqrt.default", "cat.default"],
        ["embedding.default", "add.Tensor"],
        ["linear.default", "cos.default"],
        ["slice.Tensor", "mean.dim"],
    ],
    encoder_decoder: [
        ["embedding.default", "mul.Tensor"],
        ["add.Tensor", "relu.default"],
        ["linear.default", "pow.Tensor_Scalar"],
        ["permute.default", "rsqrt.default"],
    ],
}
