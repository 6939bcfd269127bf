"""Resolves the services that an assistant uses into the runtime's own records."""

from flowc import ir
from flowc.load import Text, endpoints
from flowc.load.fields import File
from flowc.resolve.scope import Scope, data, name_of, string, text_of
from flowc_runtime.models.providers import ALIASES, provider_of
from flowc_runtime.spec import config

_OLDER_PROVIDER_KEYS = ("type", "_type", "api_type")


def resolve_server(scope: Scope, name: ir.Name, written: endpoints.McpServer) -> ir.Server:
    settings, meta = (scope.loaded.settings, written.meta_map or endpoints.MetaMap.empty())
    server = config.McpServer(
        name.text,
        str(written.url or ""),
        auth(written),
        data(meta.static),
        {str(e.param): scope.use("slot", e.slot).text for e in meta.from_slots},
    )
    own = next((s for key, s in settings.servers.items() if key == name.text), None)
    timeout = (own and own.tool_timeout) or settings.tool_timeout or server.timeout
    if own and own.command:
        command, env = tuple(map(str, own.command)), tuple(map(str, own.env))
        server = server._replace(url="", command=command, env=env)
    return ir.Server(name, server._replace(timeout=timeout))


def auth(written: endpoints.Auth | None) -> config.Auth | None:
    if written is None:
        return None
    if oauth := written.oauth:
        return config.OAuth(
            str(oauth.token_url),
            str(oauth.client_id),
            str(oauth.client_secret),
            " ".join(oauth.scope) or None,
            string(oauth.audience),
            data(oauth.timeout),
            string(oauth.resource),
            string(oauth.token_endpoint_auth_method),
            string(oauth.key_id),
        )
    if written.api_key:
        key = config.ApiKey(str(written.api_key))
        header = str(written.header_name or key.header_name)
        return config.ApiKey(key.key, header, str(written.header_format or key.header_format))
    return config.BearerToken(str(written.token)) if written.token else None


def resolve_group(written: endpoints.ModelGroup) -> config.ModelGroup:
    retries = written.router.num_retries if written.router else None
    models = tuple(map(resolve_model, written.models))
    if written.router and written.router.use_chat_completions_endpoint is False:
        flag = {"use_chat_completions_endpoint": False}
        models = tuple(each._replace(parameters={**flag, **each.parameters}) for each in models)
    return config.ModelGroup(str(written.id), models, retries if isinstance(retries, int) else None)


def resolve_model(written: endpoints.ModelConfig) -> config.ModelConfig:
    parameters = data(written.extra)
    older = [parameters.pop(key, None) for key in _OLDER_PROVIDER_KEYS]
    return config.ModelConfig(
        str(written.provider or next(filter(None, older), _implied_provider(written) or "openai")),
        string(written.model or written.model_name),
        string(written.api_base),
        string(written.api_key),
        string(written.deployment),
        string(written.api_version),
        data(written.timeout or written.request_timeout),
        parameters,
    )


def _has_address(written: endpoints.ModelConfig) -> bool:
    return bool(written.api_base) or any(map(written.has, ALIASES["api_base"]))


def _implied_provider(written: endpoints.ModelConfig) -> str | None:
    if written.has("azure_endpoint"):
        return "azure"
    return provider_of(str(written.model or written.model_name or ""), _has_address(written))


def model(scope: Scope, llm: endpoints.Llm | None, inline_id: str) -> config.ModelGroup | None:
    """The group that `llm` names, or the model that it describes in place."""
    if llm is None or not llm.written.node:
        return None
    if llm.model_group is None:
        scope.models.append(llm)
        return config.ModelGroup(inline_id, (resolve_model(llm),))
    # endpoints.yml is often kept out of version control.
    certain = scope.loaded.has_endpoints and "${" not in llm.model_group
    name = scope.use("model group", llm.model_group, None if certain else "warning").text
    found = scope.model_groups.get(name)
    scope.models += found.models if found else []
    return resolve_group(found) if found else config.ModelGroup(name)


def providers(scope: Scope) -> tuple[ir.Name, ...]:
    """Those of the models in use that do not give an address of their own."""
    names = []
    for each in scope.models:
        if _has_address(each):
            continue
        keys = [key for key in ("provider", *_OLDER_PROVIDER_KEYS) if each.has(key)]
        written = each.written.node.get(keys[0]) if keys else each.model or each.model_name
        if isinstance(written, Text) and written.value:
            if keys:
                names.append(name_of(written))
            elif implied := _implied_provider(each):
                names.append(ir.Name(implied, written.span))
    return tuple(dict.fromkeys(names))


def template(file: File | None) -> ir.Template | None:
    if file is None:
        return None
    return ir.Template(
        name_of(file.path), None if file.text is None else text_of(file.text, "template")
    )


def template_text(prompt: ir.Template | None) -> str | None:
    return prompt.source.text if prompt and prompt.source else None


def command_generator(scope: Scope) -> tuple[config.CommandGenerator, ir.Template | None]:
    generator, written = (config.CommandGenerator(), scope.loaded.config.command_generator)
    if written is None:
        return generator, None
    prompt = template(written.prompt_template or written.prompt)
    if (retrieval := written.flow_retrieval) and retrieval.active:
        generator = config.CommandGenerator(
            max_flows=retrieval.num_flows or generator.max_flows,
            embeddings=model(scope, retrieval.embeddings, "flow_embeddings"),
            embed_slots=retrieval.should_embed_slots,
            turns_to_embed=max(retrieval.turns_to_embed, 0),
        )
    elif retrieval:
        generator = config.CommandGenerator(max_flows=None)
    group = model(scope, written.llm, "commands") or config.DEFAULT_GROUP
    return generator._replace(model=group, prompt_template=template_text(prompt)), prompt


def rephraser(scope: Scope) -> tuple[config.Rephraser | None, ir.Template | None]:
    nlg = scope.loaded.endpoints.nlg
    if nlg is None or "rephras" not in (nlg.type or "").lower():
        return None, None
    prompt = template(nlg.prompt or nlg.prompt_template)
    group = model(scope, nlg.llm, "rephraser")
    return config.Rephraser(
        group, nlg.rephrase_all, template_text(prompt), nlg.max_historical_turns
    ), prompt


def action_endpoint(written: endpoints.ActionEndpoint | None) -> config.ActionEndpoint | None:
    if written is None:
        return None
    options = http_options(written) or config.ActionEndpoint()
    return options._replace(url=string(written.url), module=string(written.actions_module))


def http_options(written: endpoints.HttpOptions | None) -> config.ActionEndpoint | None:
    if written is None:
        return None
    basic = written.basic_auth
    options = config.ActionEndpoint(
        None,
        None,
        data(written.headers),
        data(written.params),
        string(written.token),
        str(written.token_name or "token"),
        (str(basic.username), str(basic.password)) if basic else None,
        string(written.cafile),
    )
    return options if options != config.ActionEndpoint() else None


def tracker_store(written: endpoints.TrackerStore | None) -> config.TrackerStore | None:
    if written is None or written.type is None:
        return None
    return config.TrackerStore(
        str(written.type),
        string(written.dialect),
        string(written.url),
        data(written.port),
        string(written.db),
        string(written.username),
        string(written.password),
        data(written.query),
    )
