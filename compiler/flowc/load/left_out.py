"""Warnings about what a project configures and flowc will not do.

A key that is ignored wherever it stands is listed in its model's `ignored` instead.
"""

import re
from collections.abc import Iterable, Iterator

from flowc.diagnostics import Diagnostic, Span
from flowc.diagnostics.codes.loading import IGNORED_SETTING, UNSUPPORTED
from flowc.diagnostics.suggest import unknown_name
from flowc.load.agents import AgentFile
from flowc.load.config import CommandGenerator, Component
from flowc.load.endpoints import Auth, Llm
from flowc.load.flows import DataFile
from flowc.load.keys import ignored_key, is_off
from flowc.load.model import Model
from flowc.load.nodes import Sequence, Text
from flowc.load.project import LoadedProject

_DATA = {"stories": "stories", "rules": "rules"}
_COMPONENTS = {
    "the document search of Rasa 3.7": "DocsearchPolicy",
    "the intentless policy": "IntentlessPolicy",
    "coexistence routing": "(IntentBased|LLMBased)Router",
    "trained NLU": r"(?!Fallback)\w+Classifier|ResponseSelector",
    "entity extractors": r"\w+Extractor",
}
# These only serve a classifier, stories or rules, which get the warning.
_AUXILIARY = (
    r"\w+(Tokenizer|Featurizer|NLP)|EntitySynonymMapper|FallbackClassifier"
    "|(Rule|TED|UnexpecTEDIntent|(Augmented)?Memoization)Policy"
)
_SUPPORTED = (
    *("FlowPolicy", "EnterpriseSearchPolicy", "NLUCommandAdapter", "LLMCommandGenerator"),
    *(f"{k}LLMCommandGenerator" for k in ("Compact", "SearchReady", "SingleStep", "MultiStep")),
)
_REPHRASERS = ("rephrase", "ContextualResponseRephraser")
# LiteLLM's, for its own scheduling: no provider is sent them.
_SCHEDULING = {
    **dict.fromkeys(("rpm", "tpm", "max_parallel_requests"), "calls are not rate limited"),
    **dict.fromkeys(("weight", "order"), "models are tried in the order of the list"),
    **dict.fromkeys(("max_retries", "num_retries"), "the group's `router.num_retries` counts"),
    "caching": "replies are never cached",
}
_A2A_ONLY = ("auth", "max_polling_time", "polling_initial_delay", "push_notification_url")
_REACT_ONLY = (
    *("llm", "prompt_template", "include_date_time", "timezone"),
    *("enable_filler_messages", "tool_timeout"),
)
_NEVER_RUN = ("action_validate_slot_mappings", "action_extract_slots")


def left_out(project: LoadedProject, data: list[DataFile]) -> Iterator[Diagnostic]:
    yield from _parts_of_rasa(project, data)
    yield from _config(project)
    yield from _search(project)
    yield from _endpoints(project)
    for agent in project.agents.values():
        yield from _agent(agent)
    for name in project.own.actions:
        if name in _NEVER_RUN:
            message = f"flowc does not run `{name}` after each message, as Rasa does"
            help = "use a slot's `validation`, `validate_<slot>`, or `run_action_every_turn`"
            yield IGNORED_SETTING.at(name.span, message, help=help)
    for channel in _unread(project.credentials):
        help = "put a bridge in front of the REST channel, or remove this"
        yield ignored_key(channel, "no such channel is served", help)


def _parts_of_rasa(project: LoadedProject, data: list[DataFile]) -> Iterator[Diagnostic]:
    """One warning names them all."""
    parts: dict[str, Span] = {}
    for part, span in _uses(project, data):
        parts.setdefault(part, span)
    if parts:
        *others, last = parts
        names = f"{', '.join(others)} and {last}" if others else last
        yield UNSUPPORTED.at(
            next(iter(parts.values())),
            f"flowc leaves out {names}, which this project uses",
            help="the flows are compiled, and the rest is ignored",
        )


def _uses(project: LoadedProject, data: list[DataFile]) -> Iterator[tuple[str, Span]]:
    for component in (*project.config.policies, *project.config.pipeline):
        for part, pattern in _COMPONENTS.items():
            if re.fullmatch(pattern, _built_in(component.name)):
                yield part, component.name.span
    for file in data:
        for key, part in _DATA.items():
            if isinstance(items := file.written.node.get(key), Sequence) and items:
                yield part, file.at_key(key)
    for form in project.own.forms:
        yield "forms", form.span
    if (nlg := project.endpoints.nlg) and nlg.url:
        yield "NLG servers", nlg.at_key("url")


def _built_in(name: str) -> str:
    """The name of a class of Rasa's without its module. Any other keeps its own."""
    return name.rpartition(".")[2] if name.startswith(("rasa.", "rasa_plus.")) else name


def _config(project: LoadedProject) -> Iterator[Diagnostic]:
    config, generator = project.config, project.config.command_generator
    known = "|".join([*_SUPPORTED, *_COMPONENTS.values(), _AUXILIARY])
    for component in (*config.pipeline, *config.policies):
        name = component.name
        if isinstance(component, CommandGenerator) and component is not generator:
            yield ignored_key(name, "only the pipeline's first command generator is used")
        elif not re.fullmatch(known, _built_in(name)):
            yield _unknown_component(component, generator)
        elif _built_in(name) in _SUPPORTED and component is not generator:
            yield from _report(_unread(component), "it has no such setting")
    if generator:
        yield from _report(_unread(generator), "its command generator has no such setting")
        yield from _either(generator, "prompt_template", "prompt")
        yield from _llm(generator.llm)
        yield from _llm(generator.flow_retrieval.embeddings if generator.flow_retrieval else None)


def _search(project: LoadedProject) -> Iterator[Diagnostic]:
    policy = project.config.search_policy
    if policy is None or not (policy.retriever or policy.outside_store):
        keys = _given(project.endpoints, ["vector_store"])
        yield from _report(keys, "only an `InformationRetrieval` class is given it")
    if policy is None:
        return
    yield from _either(policy, "prompt_template", "prompt")
    yield from _llm(policy.llm)
    yield from _llm(policy.embeddings)
    if policy.retriever:
        yield from _report(_given(policy.vector_store, ["source"]), "the class does the searching")
    elif (kind := policy.store_type) and policy.outside_store:
        message = (
            f"flowc does not connect to `{kind}`, so a search says that there is no knowledge base"
        )
        help = (
            "write an `InformationRetrieval` class that searches it, and give its dotted path here"
        )
        yield IGNORED_SETTING.at(kind.span, message, help=help)
    elif kind and kind.lower() != "faiss":
        message = f"there is no vector store `{kind}`, so the folder of documents is searched"
        help = "write `faiss`, or the dotted path of an `InformationRetrieval` class"
        yield IGNORED_SETTING.at(kind.span, message, help=help)


def _unknown_component(component: Component, generator: Component | None) -> Diagnostic:
    name = component.name
    message = f"flowc does not run `{name}`"
    if component is generator:
        message += ": its own command generator reads messages, with the `llm` given here"
    elif generator is None and (component.has("llm") or "generator" in name.lower()):
        message += ", so no model reads messages, only the offline matcher"
    otherwise = None if component is generator else "move what it does into a custom action"
    return unknown_name(IGNORED_SETTING, name.span, message, name, _SUPPORTED, otherwise=otherwise)


def _endpoints(project: LoadedProject) -> Iterator[Diagnostic]:
    endpoints = project.endpoints
    for server in endpoints.mcp_servers:
        yield from _auth(server)
    for group in endpoints.model_groups:
        yield from _report(_unread(group.router), "a model that fails hands over to the next")
        for model in group.models:
            yield from _scheduling(model)
    yield from _either(endpoints.action_endpoint, "actions_module", "url")
    if (store := endpoints.tracker_store) and not store.has("type"):
        yield from _report(store.written.node.names()[:1], "with no `type`, the store is memory")
    elif store and str(store.type).lower() == "sql":  # any other is refused as a whole
        yield from _report(_unread(store), "its stores have no such setting")
    yield from _report(_unread(project.credentials.callback), "the channel has no such setting")
    yield from _report(_unread(project.credentials.socketio), "the channel has no such setting")
    if (nlg := endpoints.nlg) is None or nlg.url:
        return
    rephrases = "rephras" in (nlg.type or "").lower()
    if nlg.type and _built_in(nlg.type).lower() not in map(str.lower, _REPHRASERS):
        instead = "its own rephraser rewords" if rephrases else "nothing rewords"
        message = f"flowc does not run `{nlg.type}`: {instead} responses"
        yield unknown_name(IGNORED_SETTING, nlg.type.span, message, nlg.type, _REPHRASERS)
    elif not nlg.has("type"):
        keys = _given(nlg, nlg.keys().fields)[:1]
        yield from _report(keys, "without `type: rephrase`, nothing rewords responses")
    if rephrases:
        yield from _report(_unread(nlg), "its rephraser has no such setting")
        yield from _either(nlg, "prompt", "prompt_template")
        yield from _llm(nlg.llm)


def _agent(file: AgentFile) -> Iterator[Diagnostic]:
    written = file.configuration
    if file.agent.protocol == "a2a":
        keys = _given(written, _REACT_ONLY) + _given(file, ["connections"])
        yield from _report(keys, "an A2A agent has its own model and tools")
        yield from _auth(written.auth if written else None)
    elif written and not written.has("agent_card"):  # which has a warning of its own
        yield from _report(_given(written, _A2A_ONLY), "it is for agents with `protocol: A2A`")
        yield from _llm(written.llm)


def _llm(llm: Llm | None) -> Iterator[Diagnostic]:
    if llm and llm.model_group:
        others = _given(llm, (key for key in llm.written.node if key != "model_group"))
        yield from _report(others, f"the model group `{llm.model_group}` has all the settings")
    elif llm:
        yield from _scheduling(llm)


def _scheduling(model: Model) -> Iterator[Diagnostic]:
    return (ignored_key(key, _SCHEDULING[key]) for key in _given(model, _SCHEDULING))


def _auth(auth: Auth | None) -> Iterator[Diagnostic]:
    yield from _either(auth, "oauth", "api_key", "token")
    if auth and not auth.has("api_key"):
        headers = _given(auth, ("header_name", "header_format"))
        yield from _report(headers, "it applies only to an `api_key`")


def _either(model: Model | None, *rivals: str) -> Iterator[Diagnostic]:
    """Of keys that do one job, only the first that is given is used."""
    if given := _given(model, rivals):
        yield from _report(given[1:], f"`{given[0]}` is used instead")


def _given(model: Model | None, keys: Iterable[str]) -> list[Text]:
    if model is None:
        return []
    node = model.written.node
    return [node.key(key) for key in keys if key in node and not is_off(node[key])]


def _unread(model: Model | None) -> list[Text]:
    """The keys of an open model that nothing reads."""
    if model is None:
        return []
    known = {*model.keys().fields, *model.keys().unused}
    return [key for key in model.written.node.names() if key not in known]


def _report(keys: Iterable[Text], instead: str) -> Iterator[Diagnostic]:
    return (ignored_key(key, instead) for key in keys)
