"""Secrets."""

from flowc.diagnostics import Code

LITERAL_SECRET = Code(
    "literal-secret",
    "error",
    "Secret written in a file",
    "The `api_key`, `token` or `client_secret` of a server, an agent or a model must be "
    "`${VAR}`, which is read when the assistant opens. A value in the file would reach "
    "version control. If it already has, replace the secret too.",
)
LITERAL_CREDENTIAL = Code(
    "literal-credential",
    "warning",
    "Credential written in a file",
    "A password, an authorization header or a credential inside a URL is written out. "
    "flowc never puts it in generated code: the assistant reads the environment "
    "variable that the warning names, even if the warning is silenced. Write a "
    "`${VAR}` of your own in its place to choose the name.",
)
