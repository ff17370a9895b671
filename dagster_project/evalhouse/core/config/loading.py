"""Reads YAML into typed sections, with errors that name the line and the key."""

from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import inspect

from evalhouse.core.config import Config
from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.yaml_size import MAX_DEPTH, is_oversized

MAX_ALIASED_CHARACTERS = 1_000_000


class _Loader(yaml.SafeLoader):
    """A YAML loader that leaves dates as they were typed, since they end up in JSON."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def load_config(path: Path) -> Config:
    """Read evalhouse.yml. Where a section wants text, `1.10` and `007` stay as typed."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        loader = _Loader(text)
        node = loader.get_single_node()
        if is_oversized(text, aliased_characters=MAX_ALIASED_CHARACTERS):
            raise EvalhouseError(
                f"{path.name} nests more than {MAX_DEPTH} levels, or its aliases expand past "
                f"{MAX_ALIASED_CHARACTERS // 10**6} MB. Write it out plainly."
            )
        value = _plain(loader, node, inspect.type_info(Config), "") if node else None
        return msgspec.convert(value or {}, Config)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise EvalhouseError(f"{path.name}, line {line}: {error.problem}") from None
    except (yaml.YAMLError, UnicodeDecodeError, RecursionError) as error:
        raise EvalhouseError(f"{path.name} is not YAML in UTF-8: {error}") from None
    except msgspec.ValidationError as error:
        raise EvalhouseError(f"{path.name}: {str(error).replace('`$.', '`')}") from None


def _plain(loader: _Loader, node: yaml.Node, expected: inspect.Type, where: str) -> Any:
    """The node as plain data, read the way that the expected type asks for."""
    options = expected.types if isinstance(expected, inspect.UnionType) else (expected,)
    for option in options:
        match node, option:
            case yaml.MappingNode(), inspect.StructType(fields=fields):
                types = {field.encode_name: field.type for field in fields}
                entries = _entries(loader, node, where, known=set(types))
                values = {
                    key: _plain(loader, value, types[key], f"{where}{key}.")
                    for key, value in entries.items()
                }
                return {key: value for key, value in values.items() if value is not None}
            case yaml.MappingNode(), inspect.DictType(value_type=value_type):
                return {
                    key: _plain(loader, value, value_type, f"{where}{key}.")
                    for key, value in _entries(loader, node, where).items()
                }
            case yaml.SequenceNode(), inspect.CollectionType(item_type=item_type):
                return [_plain(loader, item, item_type, where) for item in node.value]
    value = loader.construct_object(node, deep=True)
    numbers = inspect.IntType | inspect.FloatType | inspect.BoolType
    is_text = any(isinstance(option, inspect.StrType) for option in options) and not any(
        isinstance(option, numbers) for option in options
    )
    is_scalar = isinstance(node, yaml.ScalarNode) and value is not None
    return node.value if is_text and is_scalar else value


def _entries(
    loader: _Loader, node: yaml.MappingNode, where: str, known: set[str] | None = None
) -> dict[str, yaml.Node]:
    """A mapping's values by key. YAML would let a repeated key silently replace the first."""
    seen = set()
    for key, _ in node.value:
        name = str(key.value)
        if name in seen:
            raise _refusal(key, f"'{where}{name}' is given twice. Join the two.")
        if known is not None and name not in known and name != "<<":
            raise _refusal(key, f"unknown key '{where}{name}'. {suggest(name, known)}")
        seen.add(name)
    loader.flatten_mapping(node)
    return {str(key.value): value for key, value in node.value}


def _refusal(key: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
