import pytest

from flowc.bundle import plan
from flowc.load import ProjectPaths
from tests.support.projects import write_project

PROJECT = """
flows: {hello: {description: greet, steps: [{action: action_listen}]}}
mcp_servers:
  - name: bank
    url: https://bank.example/mcp
    oauth: {token_url: "https://login.example", client_id: a, client_secret: "${KEY}", %s}
"""


@pytest.mark.parametrize("method", ["private_key_jwt", "client_secret_post"])
def test_they_reach_the_bundle_with_what_they_need(tmp_path, method):
    keys = f"token_endpoint_auth_method: {method}, key_id: k1, resource: 'urn:bank'"
    bundle = plan(ProjectPaths(write_project(tmp_path, PROJECT % keys)), "assistant")
    written = bundle.files["assistant/endpoints.py"].decode()
    for text in f'_method="{method}"', 'key_id="k1"', 'resource="urn:bank"':
        assert text in written
    signs = any(line.startswith("pyjwt==") for line in bundle.requirements)
    assert signs == method.endswith("jwt")
