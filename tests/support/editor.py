"""An editor, as `flowc lsp` sees one: pygls's client, over a child's standard streams."""

import asyncio
import sys
from contextlib import asynccontextmanager
from itertools import count

from lsprotocol import types
from pygls.lsp.client import LanguageClient

PATIENCE = 60


class Editor:
    def __init__(self):
        self.client = LanguageClient("test editor", "1")
        self.published = {}  # by URI
        self.complaints = []
        self.texts = {}
        self._versions = count(1)
        self._news = asyncio.Event()

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def _publish(params):
            self.published[params.uri] = params
            self._news.set()

        @self.client.feature(types.WINDOW_SHOW_MESSAGE)
        def _show(params):
            self.complaints.append(params.message)

    def send(self, path, text):
        """Opens or changes a file, and gives its new version."""
        uri, version = path.as_uri(), next(self._versions)
        if path in self.texts:
            self.client.text_document_did_change(
                types.DidChangeTextDocumentParams(
                    types.VersionedTextDocumentIdentifier(version=version, uri=uri),
                    [types.TextDocumentContentChangeWholeDocument(text)],
                )
            )
        else:
            item = types.TextDocumentItem(uri, "yaml", version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[path] = text
        return version

    async def edit(self, path, text):
        """The file's diagnostics, once they are about this text."""
        version = self.send(path, text)
        return await self.diagnostics(path, lambda sent: sent.version == version)

    def close(self, path):
        del self.texts[path]
        document = types.TextDocumentIdentifier(path.as_uri())
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(document))

    async def diagnostics(self, path, awaited=lambda sent: sent.diagnostics):
        async with asyncio.timeout(PATIENCE):
            while not ((sent := self.published.get(path.as_uri())) and awaited(sent)):
                self._news.clear()
                await self._news.wait()
        return list(sent.diagnostics)

    async def ask(self, method, path, **fields):
        params_type = types.METHOD_TO_TYPES[method][2]
        document = types.TextDocumentIdentifier(path.as_uri())
        params = params_type(text_document=document, **fields)
        async with asyncio.timeout(PATIENCE):
            return await self.client.protocol.send_request_async(method, params)


@asynccontextmanager
async def running_editor(workspace, *arguments, encoding="utf-16"):
    editor = Editor()
    client = editor.client
    await client.start_io(sys.executable, "-m", "flowc", "lsp", *arguments, cwd=workspace)
    general = types.GeneralClientCapabilities(position_encodings=[encoding])
    await client.initialize_async(
        types.InitializeParams(
            types.ClientCapabilities(general=general), root_uri=workspace.as_uri()
        )
    )
    client.initialized(types.InitializedParams())
    try:
        yield editor
    finally:
        await client.shutdown_async(None)
        client.exit(None)
        errors = await client._server.stderr.read()
        await client.stop()
    assert not errors and not editor.complaints, (errors.decode(), editor.complaints)
