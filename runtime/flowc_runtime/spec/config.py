"""What a generated `endpoints.py` describes: the services that an assistant uses.

Any text here may hold `${VAR}`. It stays unexpanded until the service is opened.
"""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from flowc_runtime.spec.channels import SocketIo

EMPTY: Mapping[str, Any] = MappingProxyType({})


class ApiKey(NamedTuple):
    key: str
    header_name: str = "Authorization"
    header_format: str = "Bearer {key}"


class BearerToken(NamedTuple):
    token: str


class OAuth(NamedTuple):
    """The client-credentials grant."""

    token_url: str
    client_id: str
    client_secret: str
    scope: str | None = None
    audience: str | None = None
    timeout: float | str | None = None
    resource: str | None = None
    token_endpoint_auth_method: str | None = None  # None tries those that send the secret
    key_id: str | None = None


Auth = ApiKey | BearerToken | OAuth


class McpServer(NamedTuple):
    name: str
    url: str
    auth: Auth | None = None
    meta: Mapping[str, Any] = EMPTY
    meta_from_slots: Mapping[str, str] = EMPTY  # key in `_meta`: slot
    timeout: float = 60.0
    command: Sequence[str] = ()  # starts a server on stdio, in place of `url`
    env: Sequence[str] = ()  # the variables that it is given


class ModelConfig(NamedTuple):
    provider: str
    model: str | None = None
    api_base: str | None = None
    api_key: str | None = None
    deployment: str | None = None
    api_version: str | None = None
    timeout: float | str | None = None
    parameters: Mapping[str, Any] = EMPTY  # `temperature` and the like


class ModelGroup(NamedTuple):
    """Models to try in order. With none, the group is named but was never defined."""

    id: str
    models: Sequence[ModelConfig] = ()
    retries: int | None = None


# Where a project names no model. A test holds the starter, the example and the docs to it.
DEFAULT_MODEL = "gpt-6-luna"
DEFAULT_GROUP = ModelGroup("default", (ModelConfig("openai", DEFAULT_MODEL),))
DEFAULT_EMBEDDINGS = ModelGroup("embeddings", (ModelConfig("openai", "text-embedding-3-large"),))


class ActionEndpoint(NamedTuple):
    url: str | None = None
    module: str | None = None
    headers: Mapping[str, str] = EMPTY
    params: Mapping[str, str] = EMPTY
    token: str | None = None
    token_name: str = "token"
    basic_auth: tuple[str, str] | None = None
    cafile: str | None = None


class TrackerStore(NamedTuple):
    type: str
    dialect: str | None = None
    host: str | None = None
    port: int | str | None = None
    db: str | None = None
    username: str | None = None
    password: str | None = None
    query: Mapping[str, Any] = EMPTY


class CommandGenerator(NamedTuple):
    """How messages become commands. With no model, the offline matcher is used."""

    model: ModelGroup | None = None
    prompt_template: str | None = None  # the template's text
    max_flows: int | None = 20  # None lists every flow in the prompt
    embeddings: ModelGroup | None = None  # finds the likeliest flows by meaning too
    embed_slots: bool = True
    turns_to_embed: int = 1


class Search(NamedTuple):
    """`EnterpriseSearchPolicy`, over the package's passages or through a project's own class."""

    model: ModelGroup | None = None
    embeddings: ModelGroup | None = None  # with none, passages are found by words alone
    prompt_template: str | None = None
    retriever: str | None = None  # a dotted path that ends in a class
    retriever_options: Mapping[str, Any] = EMPTY
    threshold: float = 0.0  # for that class
    generative: bool = True
    citations: bool = False
    check_relevancy: bool = False
    max_messages_in_query: int = 2
    max_history: int | None = None
    include_date_time: bool = True
    timezone: str = "UTC"


class Rephraser(NamedTuple):
    model: ModelGroup | None = None
    rephrase_all: bool = False
    prompt_template: str | None = None
    max_historical_turns: int = 5


class Endpoints(NamedTuple):
    mcp_servers: Sequence[McpServer] = ()
    actions: ActionEndpoint | None = None
    store: TrackerStore | None = None
    command_generator: CommandGenerator = CommandGenerator()
    rephraser: Rephraser | None = None
    callback_url: str | None = None  # the `callback` channel of credentials.yml
    callback_options: ActionEndpoint | None = None  # its headers and credentials
    search: Search | None = None
    socketio: SocketIo | None = None


class Settings(NamedTuple):
    """What holds for every conversation of an assistant."""

    language: str = "en"
    max_characters: int = 420  # of one message; negative for no limit
    session_minutes: float = 60  # 0: sessions never expire
    carry_over_slots: bool = True
    start_session_after_expiry: bool = True
    payload_slots: frozenset[str] = frozenset()
    action_timeout: float = 60  # seconds for one custom action
    model_slots: frozenset[str] = frozenset()  # that a model may set though no flow collects them
    unrepeatable_actions: frozenset[str] = frozenset()  # no correction goes back past one
    has_guarantees: bool = False  # in the package's `guarantees.py`
    private_slots: frozenset[str] = frozenset()
