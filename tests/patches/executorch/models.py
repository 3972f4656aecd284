"""BERT and Llama at the smallest size that keeps their structure."""

import functools

import torch
import transformers

SIZE = {
    "vocab_size": 32,
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "max_position_embeddings": 16,
}
INPUTS = torch.tensor([[3, 1, 4, 1, 5, 9]]), torch.tensor([[1, 1, 1, 1, 0, 0]])


class HiddenStates(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask):
        return self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


@functools.cache
def exported(name):
    """The exported model, and what it computes in eager."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(name, use_cache=False, **SIZE)
    model = HiddenStates(transformers.AutoModel.from_config(config)).eval()
    return torch.export.export(model, INPUTS), model(*INPUTS).detach()
