"""Strict models for the files that people write, and errors that say what is wrong with them."""

import codecs
import json
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from stylebench.errors import StylebenchError, unknown
from stylebench.files import listed

MAX_CARD_BYTES = 1_000_000


class Strict(BaseModel):
    """A misspelt key, a NaN or an infinity is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _plain_numbers(cls, fields: Any) -> Any:
        return plain(fields)


def plain(value: Any) -> Any:
    """With Python's numbers in place of numpy's, at any depth."""
    if type(value) is dict:
        return {key: plain(each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return value if set(map(type, value)) <= {int, float} else type(value)(map(plain, value))  # records are long
    return value.item() if isinstance(value, np.generic) else value


def as_json(value: Any, what: str) -> Any:
    """As a record would give it back."""
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=listed))
    except (TypeError, ValueError) as error:
        raise StylebenchError(f"{what} must hold only what JSON can: {error}") from None


Model = TypeVar("Model", bound=BaseModel)


def lowercase(value: Any) -> Any:
    """For keywords, whose letter case carries no meaning."""
    return value.strip().lower() if isinstance(value, str) else value


def _check_name(name: str) -> str:
    if not 0 < len(name) <= 100 or name.startswith(".") or re.search(r"[/\\\x00-\x1f]", name):
        raise ValueError("a name has 1 to 100 characters, no slash and no leading dot")
    return name


Name = Annotated[str, AfterValidator(_check_name)]


def parse(model: type[Model], fields: Any, source: object) -> Model:
    """Validate `fields`, naming `source` and every faulty key in the error."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise StylebenchError(f"{source}: {explain(model, error)}") from None
    except StylebenchError as error:
        raise StylebenchError(f"{source}: {error}") from None


def explain(model: type[BaseModel], error: ValidationError) -> str:
    problems = []
    for problem in sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")[:5]:
        key = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            problems.append(str(unknown("key", key, _keys(model, problem["loc"][:-1]))).removesuffix("."))
            continue
        if isinstance(problem["input"], str | int | float):
            message += f" (got {problem['input']!r:.60})"
        problems.append(f"{key}: {message}" if key else message)
    return "; ".join(problems) + "."


def _keys(model: Any, location: tuple[int | str, ...]) -> list[str]:
    """Those of the table at `location`, through optional tables, lists and mappings."""
    for part in location:
        if field := model.model_fields.get(part):
            kinds = (field.annotation, *get_args(field.annotation))
            model = next((kind for kind in kinds if hasattr(kind, "model_fields")), model)
    return list(model.model_fields)


def read_text(path: Path, max_bytes: int) -> str:
    """Text as editors save it: UTF-8 or UTF-16, with or without a BOM, with any line ending."""
    try:
        if path.stat().st_size > max_bytes:
            raise StylebenchError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
        content = path.read_bytes()
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise StylebenchError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise StylebenchError(f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_CARD_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise StylebenchError(f"{path} is not valid TOML: {error}.") from None


def check_header(header: dict[str, Any], format: str, newest: int, source: object, hint: str) -> None:
    """That a stored file is of this kind, and not from a later release."""
    if header.get("format") != format:
        raise StylebenchError(f"{source} is not a {format.replace('-', ' ')}. {hint}")
    if isinstance(version := header.get("version"), int) and version > newest:
        raise StylebenchError(f"{source} has format {version}, newer than this stylebench reads. Upgrade it.")
