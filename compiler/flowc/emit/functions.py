"""The functions that are made of conditions: predicates, rejections and branches."""

from collections.abc import Callable, Iterable, Sequence

from flowc import ir
from flowc.diagnostics import Span
from flowc.emit import layout
from flowc.emit.conditions import Conditions, tree_of
from flowc.emit.module import RUNTIME, Block, Module
from flowc.emit.names import Namespace
from flowc.emit.narrowing import NOTHING, Known
from flowc.emit.symbols import Symbols
from flowc.emit.syntax import Code, brackets, labelled
from flowc.facts.folding import truth
from flowc_grammar.conditions import Expression

# When to return (None for always), what (made only if it is written), and from where.
Choice = tuple[ir.Condition | None, Callable[[], Code], Span]


class Functions:
    def __init__(self, symbols: Symbols, module: Module, names: Namespace) -> None:
        self._symbols = symbols
        self._module = module
        self._names = names
        self.conditions = Conditions(symbols, module)

    def signature(self, start: str, returns: str) -> list[str]:
        turn = Code(f"turn: {self._module.use('.slots', 'Turn')}")
        return layout.heading(brackets(f"{start}(", [turn], f") -> {returns}"))

    def predicate(self, name: str, condition: Expression, span: Span) -> Code:
        """Defines a function that tests `condition`, and gives its name."""
        name = self._names.claim(name, "when")
        block = self._module.block(is_definition=True)
        block.add(self.signature(f"def {name}", "bool"))
        block.write(labelled("return ", self.conditions.boolean(condition)), 1)
        block.stands_for(span)
        return Code(name)

    def rejecter(self, slot: str, rejections: Sequence[ir.Rejection]) -> Code | None:
        """Defines a function that gives the response with which to reject a value."""
        if all(truth(tree_of(r.condition)) is False for r in rejections):
            return None
        name = self._names.claim(f"reject_{slot}", "reject")
        returns = f"{self._module.use(RUNTIME, 'Response')} | None"
        block = self._module.block(is_definition=True)
        block.add(self.signature(f"def {name}", returns))
        choices = [self._rejection(rejection) for rejection in rejections]
        accept = (None, lambda: Code("None"), rejections[-1].response.span)
        self.choose(block, [*choices, accept])
        return Code(name)

    def choose(
        self, block: Block, choices: Iterable[Choice], known: Known = NOTHING
    ) -> list[int | None]:
        """Returns the first choice that holds. Gives the line of each `return`."""
        returns: list[int | None] = []
        decided = False
        for condition, result, span in choices:
            always = True if condition is None else truth(tree_of(condition))
            if decided or always is False:
                returns.append(None)
                continue
            decided = bool(always)
            if condition is not None and not decided:
                test = self.conditions.test(tree_of(condition), known)
                block.add(layout.branch(test.code, 1), condition.source.span)
                known |= test.if_false
            returns.append(len(block.lines))
            block.write(labelled("return ", result()), 1 if decided else 2, span)
        return returns

    def _rejection(self, rejection: ir.Rejection) -> Choice:
        condition, (name, span) = rejection
        return condition, lambda: self._symbols.response(name, self._module), span
