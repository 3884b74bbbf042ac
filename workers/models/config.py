"""Reads a transformer's sizes from a Hugging Face config.json, whichever names it uses."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError, model_validator

from ulpgate.config.catalogue import Sizes
from ulpgate.errors import InputError, explain
from workers.graph.files import check_file

Count = Annotated[int, Field(gt=0, lt=2**31)]


def _named(*names: str, **settings: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **settings)


class ModelConfig(BaseModel, frozen=True):
    model_type: str = ""
    architectures: tuple[str, ...] = ()
    dtype: str = _named("dtype", "torch_dtype", default="float32")
    activation: str = _named("hidden_act", "activation_function", default="")
    layers: Count = _named("num_hidden_layers", "n_layer", "n_layers", "num_layers", le=1000)
    width: Count = _named("hidden_size", "n_embd", "dim", "d_model")
    heads: Count = _named("num_attention_heads", "n_head", "n_heads", "num_heads")
    vocabulary: Count = _named("vocab_size")
    inner: Count | None = _named(
        "intermediate_size", "n_inner", "hidden_dim", "ffn_dim", "d_ff", default=None
    )
    positions: Count | None = _named("max_position_embeddings", "n_positions", default=None)
    epsilon: float = _named("layer_norm_eps", "layer_norm_epsilon", default=1e-5)
    kv_heads: Count | None = _named("num_key_value_heads", "num_kv_heads", default=None)
    head_width: Count | None = _named("head_dim", "d_kv", default=None)
    experts: int = _named("num_local_experts", "num_experts", "n_routed_experts", default=1)
    expert_inner: Count | None = _named("moe_intermediate_size", default=None)
    rotary: Any = _named("rope_theta", "rope_parameters", "rotary_pct", "rotary_dim", default=None)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls_and_refuse_encoder_decoders(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        if written.get("is_encoder_decoder"):
            raise ValueError("it is an encoder-decoder's; give each of its ONNX files instead")
        return {key: value for key, value in written.items() if value is not None}

    @property
    def is_decoder(self) -> bool:
        heads = ("ForCausalLM", "LMHeadModel")
        return self.model_type == "gpt2" or any(a.endswith(heads) for a in self.architectures)

    @property
    def is_gated(self) -> bool:
        """Whether the feed-forward layer has a third matrix, as in Llama."""
        return self.activation in ("silu", "swish") or self.model_type.startswith("gemma")

    @property
    def query_width(self) -> int:
        return self.heads * self.head_width if self.head_width else self.width

    @property
    def kv_width(self) -> int:
        return self.query_width * (self.kv_heads or self.heads) // self.heads

    @property
    def sizes(self) -> Sizes:
        return Sizes(
            layers=self.layers,
            width=self.width,
            heads=self.heads,
            feed_forward=self.inner or 4 * self.width,
            vocabulary=self.vocabulary,
            positions=self.positions or 0,
            epsilon=self.epsilon,
        )


def read_config(path: Path) -> ModelConfig:
    check_file(path)
    try:
        return ModelConfig.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path} cannot be used as a config.json: {explain(error)}") from error
