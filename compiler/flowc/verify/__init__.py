"""`flowc verify`: proving guarantees, or finding the conversation that breaks one.

`prover` follows the IR over sets of states, and alone can say `proved`. `hunting` searches the
real engine, and alone can say `broken`.
"""

from flowc.verify.verdicts import Report, Result, verify

__all__ = ["Report", "Result", "verify"]
