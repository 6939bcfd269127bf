"""`flowc schema`: JSON Schema, for editors that complete and validate YAML."""

import argparse
import json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "kind",
        choices=("flows", "domain", "endpoints", "agent", "guarantees"),
        help="the kind of file",
    )


def run(args: argparse.Namespace) -> int:
    from flowc.load.schema import json_schema

    print(json.dumps(json_schema(args.kind), indent=2))
    return 0
