"""The second pass: binds every name, and turns the loaded models into the IR."""

from collections.abc import Iterator
from typing import Any

from flowc import ir
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.codes.loading import IGNORED_SETTING
from flowc.load import LoadedProject
from flowc.load.domain import SessionConfig
from flowc.resolve import endpoints, startup
from flowc.resolve.agents import resolve_agent
from flowc.resolve.domain import resolve_slot, resolve_variation
from flowc.resolve.flows import resolve_flows
from flowc.resolve.guarantees import resolve_assumptions, resolve_guarantees
from flowc.resolve.python import EffectReader
from flowc.resolve.scope import Scope, name_of
from flowc.resolve.search import resolve_search
from flowc_runtime.spec import config
from flowc_runtime.spec.channels import SocketIo

__all__ = ["resolve"]


def resolve(loaded: LoadedProject) -> tuple[ir.Project, list[Diagnostic]]:
    """The IR, as much of it as mistakes allow, and this pass's own diagnostics."""
    scope = Scope(loaded)
    defined = scope.defined
    flows = resolve_flows(scope)
    servers = {
        name: endpoints.resolve_server(scope, defined("server", name), server)
        for name, server in scope.servers.items()
    }
    for server in loaded.settings.servers:
        scope.use("server", server)
    for agent in loaded.settings.agents:
        scope.use("agent", agent)
    generator, command_prompt = endpoints.command_generator(scope)
    search, knowledge = resolve_search(scope)
    rephraser, rephrase_prompt = endpoints.rephraser(scope)
    actions, callback = loaded.endpoints.action_endpoint, loaded.credentials.callback
    module, language = actions and actions.actions_module, loaded.config.language
    agents = {n: resolve_agent(scope, defined("agent", n), a) for n, a in scope.agents.items()}
    package = str(module or "actions")
    classes = [*(agent.module for agent in agents.values()), knowledge and knowledge.retriever]
    python = loaded.python.gather(package, [path.text for path in classes if path])
    effects = EffectReader(python, package, scope.slots)
    project = ir.Project(
        root=loaded.root,
        flows=flows,
        slots={
            name: resolve_slot(scope, defined("slot", name), slot)
            for name, slot in scope.slots.items()
        },
        responses={
            name: ir.Response(
                defined("response", name),
                tuple(resolve_variation(scope, each) for each in variations),
            )
            for name, variations in scope.responses.items()
        },
        actions=scope.actions,
        intents=frozenset(map(str, loaded.own.intents)).union(
            trigger.text for flow in flows.values() for trigger in flow.triggers
        ),
        agents=agents,
        servers=servers,
        model_groups={n: endpoints.resolve_group(g) for n, g in scope.model_groups.items()},
        providers=endpoints.providers(scope),
        endpoints=config.Endpoints(
            mcp_servers=tuple(server.config for server in servers.values()),
            actions=endpoints.action_endpoint(actions),
            store=endpoints.tracker_store(loaded.endpoints.tracker_store),
            command_generator=generator,
            rephraser=rephraser,
            search=search,
            callback_url=str(callback.url) if callback else None,
            socketio=_socket_io(loaded),
            callback_options=endpoints.http_options(callback),
        ),
        settings=_settings(scope),
        language=name_of(language) if language else None,
        additional_languages=tuple(map(name_of, loaded.config.additional_languages)),
        actions_module=name_of(module) if module else None,
        command_prompt=command_prompt,
        rephrase_prompt=rephrase_prompt,
        repeatable_tools=dict(map(name_of, loaded.settings.repeatable_tools)),
        knowledge=knowledge,
        guarantees=resolve_guarantees(scope, flows, agents),
        assumptions=resolve_assumptions(scope),
        lock=loaded.lock,
        python=python,
        implementations=effects.implementations,
        candidates=effects.candidates,
        action_effects=effects.of_actions(scope.actions),
        hook_effects=effects.of_hooks(agents),
        definitions=scope.definitions,
        references=tuple(scope.references),  # last: everything above adds to them
        partial=bool(loaded.hidden),
    )
    return project, [*scope.diagnostics, *startup.check(scope)]


def _settings(scope: Scope) -> config.Settings:
    loaded, usual = scope.loaded, config.Settings()
    guarantees = loaded.guarantees.guarantees.values()
    session = loaded.own.session_config or SessionConfig.empty()
    generator = loaded.config.command_generator
    limit = generator.user_input.max_characters if generator and generator.user_input else None
    return config.Settings(
        language=str(loaded.config.language or usual.language),
        max_characters=usual.max_characters if limit is None else limit,
        session_minutes=session.session_expiration_time,
        carry_over_slots=session.carry_over_slots_to_new_session,
        start_session_after_expiry=session.start_session_after_expiry,
        action_timeout=loaded.settings.action_timeout or usual.action_timeout,
        model_slots=frozenset(scope.use("slot", it).text for it in loaded.settings.model_settable),
        unrepeatable_actions=frozenset(
            scope.use("action", action).text for action in loaded.settings.unrepeatable_actions
        )
        | {str(g.before) for g in guarantees if g.confirmed and g.before in scope.actions},
        has_guarantees=bool(guarantees),
        private_slots=frozenset(_private_slots(scope)),
        payload_slots=frozenset(
            scope.use("slot", slot).text for slot in loaded.settings.payload_slots
        ),
    )


def _private_slots(scope: Scope) -> Iterator[str]:
    loaded = scope.loaded
    yield from (scope.use("slot", slot).text for slot in loaded.settings.private_slots)
    for rule in loaded.endpoints.privacy.rules if loaded.endpoints.privacy else ():
        if rule.slot in scope.slots:
            yield scope.use("slot", rule.slot).text
        elif rule.slot is not None:
            message = f"no slot is named `{rule.slot}`, so this rule keeps nothing private"
            scope.diagnostics.append(IGNORED_SETTING.at(rule.slot.span, message))


def _socket_io(loaded: LoadedProject) -> SocketIo | None:
    credentials = loaded.credentials
    if (channel := credentials.socketio) is None:
        is_bare = credentials.has("socketio") and "socketio" not in credentials.broken
        return SocketIo() if is_bare else None
    if "jwt_key" in channel.broken:  # rather than serve it unguarded
        return None
    stated = ((name, getattr(channel, name)) for name in SocketIo._fields)
    given: dict[str, Any] = {k: str(v) if isinstance(v, str) else v for k, v in stated}
    return SocketIo(**{name: value for name, value in given.items() if value is not None})
