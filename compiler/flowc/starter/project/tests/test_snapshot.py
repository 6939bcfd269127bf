"""Run with `pytest`. Accept a change that you meant with `pytest --snapshot-update`."""


def test_generated_code(generated_code: dict[str, str], snapshot: object) -> None:
    assert generated_code == snapshot
