"""`endpoints.yml` and `credentials.yml`: the services that an assistant uses."""

from typing import Annotated, ClassVar

from pydantic import Field

from flowc.load.fields import (
    Count,
    Flag,
    Integer,
    Seconds,
    Str,
    Strs,
    StrsByName,
    Table,
    Template,
    one_of,
)
from flowc.load.model import Items, Model, Tolerated
from flowc.load.nodes import Text

_METHODS = ("client_secret_basic", "client_secret_post", "client_secret_jwt", "private_key_jwt")


class OAuth(Model):
    """The client-credentials grant."""

    token_url: Str = Field(description="Where tokens are issued.")
    client_id: Str = Field(description="The client's id.")
    client_secret: Str = Field(description="Must be `${VAR}`.")
    scope: Strs = Field([], description="The scopes to ask for.")
    audience: Str | None = Field(None, description="The audience to ask for.")
    timeout: Seconds | None = Field(None, description="Seconds to wait for a token.")
    resource: Str | None = Field(None, description="Default, for an MCP server: its URL.")
    token_endpoint_auth_method: (
        Annotated[Text, one_of("a way to authenticate", *_METHODS)] | None
    ) = Field(None, description="Default: HTTP Basic, then the form.")
    key_id: Str | None = Field(None, description="The `kid` of a signed assertion.")

    noun = "`oauth`"


class Auth(Model):
    """Credentials: an API key, a token or OAuth."""

    api_key: Str | None = Field(None, description="Must be `${VAR}`.")
    header_name: Str | None = Field(None, description="Default: `Authorization`.")
    header_format: Str | None = Field(None, description="Default: `Bearer {key}`.")
    token: Str | None = Field(None, description="A bearer token. Must be `${VAR}`.")
    oauth: OAuth | None = Field(None, description="OAuth client credentials.")

    noun = "`auth`"


class MetaFromSlot(Model):
    slot: Str = Field(description="The slot whose value is sent.")
    param: Str = Field(description="Its key in `_meta`.")

    noun = "an entry of `from_slots`"


class MetaMap(Model):
    static: Table = Field({}, description="Values sent with every call.")
    from_slots: Items[MetaFromSlot] = Field([], description="Slots sent with every call.")

    noun = "`meta_map`"


class McpServer(Auth):
    """A server of tools. `url` is None only if it is `broken`."""

    name: Str = Field(description="What flows and agents call the server.")
    url: Str | None = Field(None, description="Its address, with the path (`/mcp`).")
    type: Annotated[Text, one_of("a supported transport", "http", "https")] | None = Field(
        None, description="The transport: streamable HTTP."
    )
    meta_map: MetaMap | None = Field(None, description="What to send as `_meta`.")

    noun = "an MCP server"
    expected = ("url",)


class ModelConfig(Model):
    """One language model. Other keys, such as `temperature`, go to the provider."""

    provider: Str | None = Field(None, description="Such as `openai` or `self-hosted`.")
    model: Str | None = Field(None, description="The model's name.")
    model_name: Str | None = Field(None, description="The older `model`.")
    api_base: Str | None = Field(None, description="The server's address.")
    api_key: Str | None = Field(None, description="Must be `${VAR}`.")
    deployment: Str | None = Field(None, description="The Azure deployment.")
    api_version: Str | None = Field(None, description="The Azure API version.")
    timeout: Seconds | None = Field(None, description="Seconds to wait for a reply.")
    request_timeout: Seconds | None = Field(None, description="The older `timeout`.")

    noun = "a model"
    open = True


class Llm(ModelConfig):
    """A model group by name or, in older projects, a model in place."""

    model_group: Str | None = Field(None, description="A group in `endpoints.yml`.")


class Router(Model):
    num_retries: Count | None = Field(None, description="Further tries after a failure.")
    use_chat_completions_endpoint: Flag = Field(True, description="Or else `/completions`.")

    noun = "`router`"
    ignored: ClassVar = {"routing_strategy": "models are tried in the order of the list"}
    open = True


class ModelGroup(Model):
    id: Str = Field(description="What `model_group` calls it.")
    models: Items[ModelConfig] = Field([], description="Models, tried in order.")
    router: Router | None = Field(None, description="How to retry.")

    noun = "a model group"
    expected = ("models",)
    guesses: ClassVar = {"name": "id"}


class BasicAuth(Model):
    username: Str = Field(description="The user.")
    password: Str = Field(description="Should be `${VAR}`.")

    noun = "`basic_auth`"


class HttpOptions(Model):
    """What is sent with each request to a URL."""

    headers: StrsByName = Field({}, description="Headers to send.")
    params: StrsByName = Field({}, description="Query parameters to send.")
    token: Str | None = Field(None, description="Sent in the query. Should be `${VAR}`.")
    token_name: Str | None = Field(None, description="The token's parameter.")
    basic_auth: BasicAuth | None = Field(None, description="HTTP basic credentials.")
    cafile: Str | None = Field(None, description="Certificates to trust.")


class ActionEndpoint(HttpOptions):
    url: Str | None = Field(None, description="The action server's webhook.")
    actions_module: Str | None = Field(None, description="A package to run in process.")

    noun = "`action_endpoint`"
    ignored: ClassVar = {"enable_selective_domain": "every action can read the domain"}


class TrackerStore(Model):
    type: Str | None = Field(None, description="`SQL`, or `in_memory`.")
    dialect: Str | None = Field(None, description="`sqlite` or `postgresql`.")
    url: Str | None = Field(None, description="The database's host.")
    port: Count | None = Field(None, description="The database's port.")
    db: Str | None = Field(None, description="The database, or SQLite's file.")
    username: Str | None = Field(None, description="The user.")
    password: Str | None = Field(None, description="Should be `${VAR}`.")
    query: Table = Field({}, description="Options for the driver.")

    noun = "`tracker_store`"
    open = True


class Nlg(Model):
    type: Str | None = Field(None, description="`rephrase` has a model reword responses.")
    url: Str | None = Field(None, description="An NLG server. Not supported.")
    llm: Llm | None = Field(None, description="The model that rewords.")
    rephrase_all: Flag = Field(False, description="Reword every response by default.")
    prompt: Template | None = Field(None, description="A Jinja2 file: the prompt.")
    prompt_template: Template | None = Field(None, description="The same as `prompt`.")
    max_historical_turns: Integer = Field(5, description="Turns shown to the model.")

    noun = "`nlg`"
    ignored: ClassVar = {
        "summarize_history": "the model is shown the last `max_historical_turns` turns",
        "model_group": "outside `llm:` it names nothing, so the default model rewords",
    }
    open = True


class PrivacyRule(Model):
    slot: Str | None = Field(None, description="A slot whose values are never recorded.")

    noun = "a privacy rule"
    unused = ("anonymization",)  # nothing of a value is kept, whatever it allows
    open = True


class Privacy(Model):
    rules: Items[PrivacyRule] = Field([], description="The private slots.")

    noun = "`privacy`"
    ignored: ClassVar = {
        "tracker_store_settings": "a conversation is deleted after its store's `expire_days`",
    }
    open = True


class Endpoints(Model):
    """`endpoints.yml`. Any value may hold `${VAR}`."""

    mcp_servers: Items[McpServer] = Field([], description="Servers of tools.")
    model_groups: Items[ModelGroup] = Field([], description="Language models.")
    action_endpoint: ActionEndpoint | None = Field(None, description="Custom actions.")
    tracker_store: TrackerStore | None = Field(None, description="Where conversations are kept.")
    vector_store: Table = Field({}, description="For an `InformationRetrieval` class.")
    nlg: Nlg | None = Field(None, description="Rewording of responses.")
    privacy: Tolerated[Privacy] | None = Field(
        None, description="Slots that are kept out of records."
    )

    noun = "the endpoints file"
    unused = ("version",)
    ignored: ClassVar = {
        "lock_store": "conversations are locked in the store that holds them",
        "event_broker": "events are published nowhere",
        **dict.fromkeys(("tracing", "metrics"), "`serve` takes OpenTelemetry's `OTEL_*` variables"),
        "models": "the assistant is the compiled package, and pulls no other",
        "timer_store": "a session is found to have expired at its next message",
        "interaction_handling": "it concerns voice, which flowc leaves out",
        "a2a_server": "the assistant is an A2A agent only under `serve --a2a`",
        "nlu": "messages go to the command generator, and to no NLU server",
        "anonymization": "only the slots that `privacy` names are kept out of records",
        "secrets_manager": "secrets are read from the environment, as `${VAR}`",
    }


class Callback(HttpOptions):
    url: Str = Field(description="Where the assistant posts its messages.")

    noun = "the `callback` channel"
    open = True


class SocketIo(Model):
    user_message_evt: Str | None = Field(None, description="Default: `user_uttered`.")
    bot_message_evt: Str | None = Field(None, description="Default: `bot_uttered`.")
    session_persistence: Flag = Field(False, description="The client names its conversation.")
    namespace: Str | None = Field(None, description="Default: `/`.")
    socketio_path: Str | None = Field(None, description="Default: `/socket.io`.")
    metadata_key: Str | None = Field(None, description="Default: `metadata`.")
    jwt_key: Str | None = Field(None, description="Checks users' tokens. Should be `${VAR}`.")
    jwt_method: Str | None = Field(None, description="Default: `HS256`.")

    noun = "the `socketio` channel"
    open = True


class Credentials(Model):
    """`credentials.yml`: one key a channel."""

    callback: Callback | None = Field(None, description="Deliver messages by webhook.")
    socketio: Tolerated[SocketIo] | None = Field(None, description="Serve chat widgets.")

    noun = "the credentials file"
    unused = ("rest",)  # always served
    open = True
