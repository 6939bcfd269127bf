"""Reading the environment: `${VAR}` references and address overrides."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from flowc_runtime.errors import ConfigError

if TYPE_CHECKING:
    from datetime import tzinfo

REFERENCE = r"\$\{([^{}]+)\}"


def expand(text: str, needed_by: str) -> str:
    """`text` with each `${VAR}` replaced. `needed_by` names the service in errors."""

    def value(reference: re.Match[str]) -> str:
        try:
            return os.environ[reference[1]]
        except KeyError:
            raise ConfigError(
                f"the environment variable {reference[1]} is not set; {needed_by} needs it"
            ) from None

    return re.sub(REFERENCE, value, text) if "${" in text else text


def expand_all(value: Any, needed_by: str) -> Any:
    """`expand`, applied to every text inside plain data."""
    if isinstance(value, str):
        return expand(value, needed_by)
    if isinstance(value, Mapping):
        return {key: expand_all(item, needed_by) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [expand_all(item, needed_by) for item in value]
    return value


def variables_in(value: object) -> Iterator[str]:
    """The name in each `${VAR}` inside plain data."""
    if isinstance(value, str):
        yield from re.findall(REFERENCE, value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from variables_in(item)


def number(value: float | str | None, needed_by: str) -> float | None:
    """A limit or a count, which may be written as `${VAR}`."""
    if not isinstance(value, str):
        return value
    if not re.fullmatch(r"\s*\d+(\.\d*)?\s*", text := expand(value, needed_by)):
        raise ConfigError(f"{needed_by} needs `{value}` to be a number")
    return float(text)


def address_variable(kind: str, name: str = "") -> str:
    """The variable that overrides an address: `FLOWC_MCP_TRADE_SERVER_URL`.

    The kinds are `mcp`, `agent` and `model`, with a name, and `actions`, `push`,
    `callback` and `store`, without.
    """
    return "_".join(re.findall(r"[^\W_]+", f"flowc {kind} {name} url")).upper()


def address(kind: str, name: str = "", given: Mapping[str, str] | None = None) -> str | None:
    """An address that replaces the compiled one: from `open(addresses=)`, or a variable."""
    return (given or {}).get(name or kind) or os.environ.get(address_variable(kind, name)) or None


def time_zone(written: str, owner: str) -> "tzinfo":
    from datetime import UTC
    from zoneinfo import ZoneInfo

    try:
        return UTC if (name := expand(written, owner)) == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ConfigError(f"the timezone of {owner}, {name}, is not an IANA name") from None


def cache_folder() -> str | None:
    """For what is safe to delete. None where the user has no home, as in some containers."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    usual = os.path.join(base, "flowc") if os.path.isabs(base) else None
    return os.environ.get("FLOWC_CACHE_DIR") or usual
