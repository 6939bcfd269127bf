"""Holds a stub's data against a JSON Schema of the lock."""

from typing import Any


def misfit(schema: Any, data: Any) -> str | None:
    """Why `data` breaks `schema`. A schema that cannot be applied objects to nothing."""
    from jsonschema import Draft202012Validator, SchemaError, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    validator = validators.validator_for(schema, Draft202012Validator)
    try:
        validator.check_schema(schema)
        # An empty registry, so that no `$ref` is fetched.
        errors = validator(schema, registry=Registry()).iter_errors(data)
        error = exceptions.best_match(errors)
    except (SchemaError, Unresolvable, RecursionError):
        return None
    if error is None:
        return None
    place = error.json_path.removeprefix("$").removeprefix(".")
    return f"at `{place}`, {error.message}" if place else str(error.message)
