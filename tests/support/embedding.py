"""A tiny made-up embedding model in a folder, and made-up reviews that only an embedding can generalise from."""

import json

import numpy as np
import pandas as pd

# Synonyms have nearly the same vector. The last two of each are kept for rows that training has not seen.
GOOD, BAD = ["fine", "great", "lovely", "superb", "splendid"], ["poor", "awful", "broken", "dreadful", "shoddy"]
FILLERS = ["the", "parcel", "came", "today", "and", "it", "was", "really", "quite", "again"]
WORDS = ["[UNK]", *GOOD, *BAD, *FILLERS]
WIDTH = 6


def token_vectors(seed=0):
    vectors = 0.3 * np.random.default_rng(seed).normal(size=(len(WORDS), WIDTH))
    vectors[:, 0] += [2 * ((word in GOOD) - (word in BAD)) for word in WORDS]
    return vectors.astype(np.float32)


def write_model(folder, seed=0, **saving):
    """Like a real int8 model, it quantises with a scale that it takes from its whole input."""
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["table", "input_ids"], ["exact"]),
            helper.make_node("DynamicQuantizeLinear", ["exact"], ["bytes", "scale", "zero"]),
            helper.make_node("DequantizeLinear", ["bytes", "scale", "zero"], ["last_hidden_state"]),
        ],
        "tiny",
        [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["n", "t"])
            for name in ("input_ids", "attention_mask")
        ],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, ["n", "t", WIDTH])],
        [numpy_helper.from_array(token_vectors(seed), "table")],
    )
    folder.mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, folder / "model.onnx", **saving)
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {word: at for at, word in enumerate(WORDS)}, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def reviews(count, seed=0, *, unseen=False):
    random, own = np.random.default_rng(seed), slice(3, None) if unseen else slice(3)
    happy = random.random(count) < 0.5
    texts = [" ".join([*random.choice(FILLERS, 4), random.choice((GOOD if each else BAD)[own])]) for each in happy]
    return pd.DataFrame({"review": texts, "happy": np.where(happy, "yes", "no")})
