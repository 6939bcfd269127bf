"""The one error that the page shows as it is."""


class Refusal(Exception):
    """A request that cannot be met. Its text is for the user."""
