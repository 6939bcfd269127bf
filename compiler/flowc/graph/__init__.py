"""Flows as pictures: `chart` says what is drawn, and `mermaid` and `dot` write it down."""
