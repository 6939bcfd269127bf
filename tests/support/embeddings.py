"""Embedding models on loopback, behind OpenAI's API: a scripted one, and a real one."""

import re

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from tests.support.servers import Server


class EmbeddingServer:
    """`embed` gives the vectors of a list of texts. While `down`, it answers HTTP 503."""

    def __init__(self, embed):
        self.batches, self.down, self._embed = [], False, embed
        self.server = Server(
            Starlette(routes=[Route("/v1/embeddings", self._answer, methods=["POST"])])
        )
        self.url = self.server.url + "/v1"

    async def _answer(self, request):
        if self.down:
            return JSONResponse({"error": "down"}, 503)
        texts = (await request.json())["input"]
        self.batches.append(texts)
        data = [{"index": at, "embedding": vector} for at, vector in enumerate(self._embed(texts))]
        return JSONResponse({"data": data[::-1]})  # the order is in `index`

    def __enter__(self):
        self.server.__enter__()
        return self

    def __exit__(self, *exception):
        self.server.__exit__(*exception)


def by_topics(*topics):
    """A dimension for each pattern, so that texts on one topic are near."""
    return lambda texts: [
        [float(bool(re.search(topic, text, re.IGNORECASE))) for topic in topics] + [0.1]
        for text in texts
    ]


def mini_lm():
    """all-MiniLM-L6-v2, from Hugging Face. It needs onnxruntime, tokenizers and huggingface_hub."""
    import numpy
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    name = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).compile()
    session = InferenceSession(hf_hub_download(name, "onnx/model.onnx"))

    def embed(text):
        ids = numpy.array([tokenizer.encode(text).ids])
        mask = (ids != 0).astype(ids.dtype)  # 0 is padding
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
        return (mask[0] @ session.run(None, inputs)[0][0]).tolist()

    return lambda texts: list(map(embed, texts))
