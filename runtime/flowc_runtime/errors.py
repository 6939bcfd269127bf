"""Exceptions, grouped by what the caller can do about them.

FlowcError
├── ConfigError      mend the deployment: a variable, a package, a URL
├── StoreError       the turn was not saved; send the message again
│   └── LeaseLost
└── CallError        a tool, action, agent or model failed; never leaves `send`
"""


class FlowcError(Exception):
    pass


class ConfigError(FlowcError):
    pass


class StoreError(FlowcError):
    pass


class LeaseLost(StoreError):
    """Another process has taken the conversation over."""


class CallError(FlowcError):
    pass
