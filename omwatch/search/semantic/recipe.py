"""How a model is meant to be used: what its folder states, and what its user adds in `omwatch.toml`."""

from __future__ import annotations

import json
import tomllib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from omwatch import errors
from omwatch.errors import Refused
from omwatch.system import text, validation
from omwatch.system.validation import InvalidField, one_of

CHOICES = "omwatch.toml"
POOLINGS = ("mean", "cls", "max", "lasttoken")

_SAVED = "recipe.json"
# 800 characters of English are 170 to 250 tokens, and 512 tokens take three times as long as 256.
_ENOUGH_TOKENS = 256
_OLD_POOLINGS = {
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",
    "cls_token": "cls",
    "max_tokens": "max",
}
_OTHER_TASKS = ("ForSequenceClassification", "ForTokenClassification", "ForQuestionAnswering")
_POSITIONS_FROM_TWO = ("roberta", "xlm-roberta", "camembert", "mpnet")


@dataclass(frozen=True)
class Recipe:
    """The defaults are the default model's, which has no saved recipe."""

    pooling: str = "mean"
    prefer_pooled: bool = True
    """Whether a graph's own sentence vector, if it has one, is taken instead of pooling."""
    query_prefix: str = ""
    passage_prefix: str = ""
    pool_prefix: bool = True
    lowercase: bool = False
    max_tokens: int = 128
    first_position: int = 0

    def save(self, folder: Path) -> None:
        (folder / _SAVED).write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> Recipe:
        return cls(**json.loads((folder / _SAVED).read_text())) if (folder / _SAVED).exists() else cls()


class _Choices(msgspec.Struct, forbid_unknown_fields=True):
    weights: str = ""
    pooling: Annotated[str, one_of(POOLINGS)] = ""
    query_prefix: str = ""
    passage_prefix: str = ""
    max_tokens: Annotated[int, msgspec.Meta(ge=16)] = 0


def choices_in(source: Path) -> dict[str, Any]:
    file = source / CHOICES
    try:
        choices = tomllib.loads(text.decode(file.read_bytes())) if file.exists() else {}
        validation.convert(choices, _Choices)
    except InvalidField as error:
        fix = (
            errors.nearest(error.name, _Choices.__struct_fields__)
            if error.problem == "unknown"
            else "Correct it."
        )
        raise Refused("bad_model", f"In {file}, {error}.", fix) from None
    except tomllib.TOMLDecodeError as error:
        raise Refused("bad_model", f"{file} is not TOML: {error}.", "Correct it.") from None
    return choices


def of(source: Path, choices: dict[str, Any]) -> Recipe:
    try:
        stated = _stated(source, choices.get("pooling"))
    except (AttributeError, LookupError, TypeError) as error:
        cause = f"The settings in {source} are not a sentence model's ({type(error).__name__}: {error})."
        raise Refused("bad_model", cause, "Download its JSON files again.") from None
    return replace(stated, **{key: value for key, value in choices.items() if key != "weights"})


def steps(source: Path) -> list[tuple[str, Path]]:
    """The kind and the folder of each module that sentence-transformers would run."""
    modules = read_json(source / "modules.json")
    return [(module["type"].rpartition(".")[2], source / module["path"]) for module in modules]


def read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes()) if file.is_symlink() or file.exists() else {}
    except ValueError as error:
        raise Refused("bad_model", f"{file} is not JSON: {error}.", "Download it again.") from None


def _stated(source: Path, chosen_pooling: str | None) -> Recipe:
    config, sentence = read_json(source / "config.json"), read_json(source / "sentence_bert_config.json")
    pooling = read_json(dict(steps(source)).get("Pooling", source / "1_Pooling") / "config.json")
    # A sentence model that was trained from a classifier can keep its name.
    if not pooling and (tasks := [n for n in config.get("architectures") or () if n.endswith(_OTHER_TASKS)]):
        cause = f"{source} holds a classifier or a reranker ({tasks[0]}), which gives scores and not vectors."
        raise Refused("bad_model", cause, "Use a model made for sentence similarity.")
    usage = read_json(source / "config_sentence_transformers.json")
    prompts = usage.get("prompts") or {}
    first_position = 2 if config.get("model_type") in _POSITIONS_FROM_TWO else 0
    limits: tuple[Any, ...] = (
        _ENOUGH_TOKENS,
        sentence.get("max_seq_length"),
        read_json(source / "tokenizer_config.json").get("model_max_length"),
        (config.get("max_position_embeddings") or 0) - first_position,
    )

    def prompt(*names: str) -> str:
        names = (*names, usage.get("default_prompt_name"))
        return str(next((prompts[name] for name in names if prompts.get(name)), ""))

    return Recipe(
        pooling=chosen_pooling or _pooling(pooling, source),
        prefer_pooled=chosen_pooling is None,
        query_prefix=prompt("query", "retrieval.query", "search_query"),
        passage_prefix=prompt("document", "passage", "corpus", "retrieval.passage", "search_document"),
        pool_prefix=bool(pooling.get("include_prompt", True)),
        lowercase=bool(sentence.get("do_lower_case")),
        max_tokens=int(min(limit for limit in limits if limit and limit > 0)),
        first_position=first_position,
    )


def _pooling(config: dict[str, Any], source: Path) -> str:
    """Older folders have a flag for each mode, and newer ones name it."""
    flags = [
        key.removeprefix("pooling_mode_") for key in config if key.startswith("pooling_mode_") and config[key]
    ]
    named = config.get("pooling_mode") or flags or "mean"
    modes = [_OLD_POOLINGS.get(name, name) for name in ([named] if isinstance(named, str) else named)]
    if len(modes) != 1 or modes[0] not in POOLINGS:
        cause = f"The model pools by {' and '.join(modes)}, which omwatch cannot do."
        raise Refused(
            "bad_model", cause, f"Set pooling in {source / CHOICES} to one of: {', '.join(POOLINGS)}."
        )
    return str(modes[0])
