"""Reading settings, and explaining the ones that are wrong."""

import ast
import inspect
import re
from itertools import pairwise
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from onelane.common.environment import DOTENV, DOTENV_ENCODING
from onelane.handlers.settings.startup import CannotStart

EVERYONE = "WORKSPACE"
NOT_SET = object()  # stands in for a setting that others make necessary, so that it is reported


def _split_ids(raw: object) -> object:
    return re.findall(r"[^\s,;<@>]+", raw) if isinstance(raw, str) else raw


def _user_ids(words: tuple[str, ...]) -> tuple[str, ...]:
    for word in words:
        # In capitals, the name `walter` would pass for an id, and stand for nobody.
        is_a_name = not re.search(r"\d", word) and (not word.isupper() or word == EVERYONE)
        if is_a_name or not re.fullmatch(r"[UW][A-Z0-9_]{2,}", word.upper()):
            raise ValueError(f"{word} is not a Slack user id, such as U012AB3CD")
    return tuple(dict.fromkeys(word.upper() for word in words))


def _members(words: tuple[str, ...]) -> tuple[str, ...]:
    return (EVERYONE,) if EVERYONE in map(str.upper, words) else _user_ids(words)


def _token_starting(prefix: str) -> AfterValidator:
    def check(token: SecretStr) -> SecretStr:
        if not re.fullmatch(rf"(xoxe\.)?{prefix}[\w.-]+", token.get_secret_value(), re.ASCII):
            raise ValueError(f"it should start with {prefix}")
        return token

    return AfterValidator(check)


_Words = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_ids)]
UserIds = Annotated[_Words, AfterValidator(_user_ids)]
Members = Annotated[_Words, AfterValidator(_members)]
BotToken = Annotated[SecretStr, _token_starting("xoxb-")]
AppToken = Annotated[SecretStr, _token_starting("xapp-")]
Label = Annotated[str, Field(min_length=1, max_length=80)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class FromEnvironment(BaseSettings):
    model_config = SettingsConfigDict(
        defer_build=True,  # a command loads one of these classes, and need not build its bases
        env_file=DOTENV,
        env_file_encoding=DOTENV_ENCODING,
        env_ignore_empty=True,
        extra="ignore",
        str_strip_whitespace=True,
    )

    @classmethod
    def load(cls, *, dotenv: bool = True) -> Self:
        try:
            return cls(_env_file=DOTENV if dotenv else None)  # type: ignore[call-arg]
        except ValidationError as error:
            raise CannotStart("\n".join(map(cls._explain, error.errors()))) from None
        except (UnicodeDecodeError, OSError) as error:
            raise CannotStart(f".env cannot be read ({error}). Save it as UTF-8.") from None

    @classmethod
    def descriptions(cls) -> dict[str, str]:
        """Each setting's docstring. pydantic would parse the source for them at every start."""
        found = {}
        for each in reversed(cls.__mro__[: cls.__mro__.index(FromEnvironment)]):
            [definition] = ast.parse(inspect.getsource(each)).body
            for pair in pairwise(ast.iter_child_nodes(definition)):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(words))):
                        found[name] = inspect.cleandoc(words)
        return found

    @classmethod
    def _explain(cls, error: ErrorDetails) -> str:
        problem = error["msg"].removeprefix("Value error, ")
        if not error["loc"]:
            return problem
        name = str(error["loc"][0])
        is_missing = error["type"] == "missing" or error["input"] is NOT_SET
        problem = "is not set" if is_missing else f"is wrong: {problem}"
        return f"{name.upper()} {problem}. {cls.descriptions()[name]}"
