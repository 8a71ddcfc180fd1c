"""Follows a script's structure down to its simple commands. Each step returns what it would print."""

from tree_sitter import Node

from omwatch.guard.gate.command import Redirects, run_command
from omwatch.guard.gate.credentials import content
from omwatch.guard.gate.expand import Expander
from omwatch.guard.gate.marks import DOWNLOADED, SECRET, UNKNOWN, derived
from omwatch.guard.gate.scope import Scope, bounded
from omwatch.guard.gate.syntax import parse, spans
from omwatch.guard.gate.verdict import UNPARSED


def run_script(text: str, scope: Scope, stdin: str) -> str:
    text, root = parse(text, scope.judgement)
    if root.has_error:
        scope.judgement.record(UNPARSED)
    return Walk(text).run(root, scope, stdin)


class Walk:
    def __init__(self, text: str) -> None:
        self.text = text
        self.redirects: dict[int, list[Node]] = {}

    def run(self, node: Node, scope: Scope, stdin: str) -> str:
        scope.judgement.check_time()
        if node.type == "redirected_statement":
            return self._redirected(node, scope, stdin)
        nodes = self.redirects.get(node.id, [])
        if node.type == "command":
            nodes = node.children_by_field_name("redirect") + nodes
        redirects, arguments, stdin = self._open(nodes, scope, stdin)
        if node.type == "command":
            output = self._command(node, arguments, redirects, scope, stdin)
        else:
            output = STATEMENTS.get(node.type, Walk._sequence)(self, node, scope, stdin)
            if nodes:
                output = run_command([], redirects, scope, output, run_script)
        # The grammar hangs the rest of a heredoc's first line on the redirect.
        for heredoc in (redirect for redirect in nodes if redirect.type == "heredoc_redirect"):
            for rest in heredoc.children_by_field_name("right"):
                output += self.run(rest, scope, "")
            for rest in (child for child in heredoc.children if child.type == "pipeline"):
                output = self.run(rest, scope, output) if rest.children[0].type in ("|", "|&") else output
        return bounded(output)

    def _source(self, node: Node | None) -> str:
        return self.text[node.start_byte : node.end_byte] if node else ""

    def _expander(self, scope: Scope, stdin: str) -> Expander:
        return Expander(self.text, scope, stdin, run_script)

    def _redirected(self, node: Node, scope: Scope, stdin: str) -> str:
        nodes = [child for child in node.named_children if child.type.endswith("_redirect")]
        nodes += self.redirects.get(node.id, [])
        body = owner = node.child_by_field_name("body")
        if body is None or owner is None:
            return run_command([], self._open(nodes, scope, stdin)[0], scope, "", run_script)
        # The grammar gives `a && b > f` to the whole list; Bash gives it to b.
        while owner.type in ("list", "pipeline", "negated_command"):
            owner = owner.named_children[-1]
        self.redirects[owner.id] = nodes
        return self.run(body, scope, stdin)

    def _open(self, nodes: list[Node], scope: Scope, stdin: str) -> tuple[Redirects, list[Node], str]:
        targets, arguments, feeds = [], [], []
        for node in nodes + [inner for outer in nodes for inner in outer.children_by_field_name("redirect")]:
            expander = self._expander(scope, stdin)
            if node.type == "heredoc_redirect":
                parts = {child.type: child for child in node.children}
                literal = any(quote in self._source(parts.get("heredoc_start")) for quote in "'\"\\")
                body = parts.get("heredoc_body")
                stdin = self._source(body) if literal or not body else expander.value(body)
                arguments += node.children_by_field_name("argument")
            elif node.type == "herestring_redirect":
                stdin = " ".join(expander.words(node.named_children)) + "\n"
            elif groups := spans(node.children_by_field_name("destination")):
                # The grammar takes arguments that follow a redirect for more destinations.
                arguments += [node for group in groups[1:] for node in group]
                operator = next(token.type for token in node.children if not token.is_named)
                if self._source(groups[0][0]).startswith(">("):
                    feeds.append(self._source(groups[0][0])[2:-1])
                    continue
                word = " ".join(expander.words(groups[0]))
                if operator == "<":
                    stdin = DOWNLOADED if word.startswith("/dev/tcp/") else content(word, scope) or UNKNOWN
                elif not (operator.endswith("&") and word.isdigit()):
                    errors = self._source(node.child_by_field_name("descriptor")) == "2"
                    targets.append((word, "2>" if errors else operator))
        return Redirects(tuple(targets), tuple(feeds)), arguments, stdin

    def _command(self, node: Node, extra: list[Node], redirects: Redirects, scope: Scope, stdin: str) -> str:
        nodes = node.children_by_field_name("name") + node.children_by_field_name("argument") + extra
        argv = self._expander(scope, stdin).words(nodes)
        inner = scope
        for child in node.named_children:
            if child.type == "variable_assignment":
                inner = inner.fork()
                self.run(child, inner, stdin)
            elif child.type == "subshell":
                return self.run(child, scope, stdin)
        # `IFS= read x` must set x in this shell.
        return run_command(argv, redirects, scope if argv[:1] == ["read"] else inner, stdin, run_script)

    def _sequence(self, node: Node, scope: Scope, stdin: str) -> str:
        output = ""
        for child in node.named_children:
            before, after = child.prev_sibling, child.next_sibling
            if before and before.type == "||":
                branch = scope.fork()
                output += self.run(child, branch, stdin)
                scope.join([scope.fork(), branch])
            else:
                output += self.run(child, scope.fork() if after and after.type == "&" else scope, stdin)
        return output

    def _subshell(self, node: Node, scope: Scope, stdin: str) -> str:
        return self._sequence(node, scope.fork(), stdin)

    def _pipeline(self, node: Node, scope: Scope, stdin: str) -> str:
        for child in node.named_children:
            if child.type != "comment":
                # The grammar can nest `a && b` in a pipeline, where a's `cd` must last.
                shared = child.type in ("list", "redirected_statement") and "&&" in self._source(child)
                stdin = self.run(child, scope if shared else scope.fork(), stdin)
        return stdin

    def _branches(self, node: Node, scope: Scope, stdin: str) -> str:
        branches, output = [scope.fork()], ""
        for child in node.named_children:
            if child.type in ("elif_clause", "else_clause", "case_item"):
                branches.append(scope.fork())
            output += self.run(child, branches[-1], stdin)
        if not any(child.type == "else_clause" for child in node.children):
            branches.append(scope.fork())
        scope.join(branches)
        return output

    def _for(self, node: Node, scope: Scope, stdin: str) -> str:
        values = self._expander(scope, stdin).words(node.children_by_field_name("value"))
        output = ""
        for value in values or scope.variables.get("@") or [UNKNOWN]:
            scope.variables[self._source(node.child_by_field_name("variable"))] = [value]
            output += self.run(node.named_children[-1], scope, stdin)
        return output

    def _while(self, node: Node, scope: Scope, stdin: str) -> str:
        return "".join(self._sequence(node, scope, line) for line in stdin.splitlines() or [""])

    def _function(self, node: Node, scope: Scope, stdin: str) -> str:
        if body := node.child_by_field_name("body"):
            name = self._source(node.child_by_field_name("name"))
            scope.functions[name] = lambda caller, piped: self.run(body, caller, piped)
        return ""

    def _assignment(self, node: Node, scope: Scope, stdin: str) -> str:
        name, value = self._source(node.child_by_field_name("name")), node.child_by_field_name("value")
        expander = self._expander(scope, stdin)
        array = value is not None and value.type == "array"
        values = (
            [""] if not value else expander.words(value.named_children) if array else [expander.value(value)]
        )
        if any(child.type == "+=" for child in node.children):
            old = scope.variables.get(name, [UNKNOWN])
            values = old + values if array else [bounded("".join(old + values))]
        if "[" in name:
            name, values = name.partition("[")[0], [derived(*values)]
        scope.variables[name] = values
        return ""

    def _declaration(self, node: Node, scope: Scope, stdin: str) -> str:
        self._sequence(node, scope, stdin)
        keyword, *words = self._source(node).split()
        if keyword == "unset":
            scope.variables.update({word: [""] for word in words})
        run_command([keyword, *words], Redirects(), scope, "", run_script)
        return SECRET if all(word.startswith("-") for word in words) else ""

    def _word(self, node: Node, scope: Scope, stdin: str) -> str:
        self._expander(scope, stdin).value(node)
        return ""


STATEMENTS = {
    "subshell": Walk._subshell,
    "pipeline": Walk._pipeline,
    "if_statement": Walk._branches,
    "case_statement": Walk._branches,
    "for_statement": Walk._for,
    "while_statement": Walk._while,
    "function_definition": Walk._function,
    "variable_assignment": Walk._assignment,
    "declaration_command": Walk._declaration,
    "unset_command": Walk._declaration,
    "command_substitution": Walk._word,
    "process_substitution": Walk._word,
}
