"""Models that a user brings. Each is a tiny ONNX graph that looks up a random vector for every word."""

import contextlib
import hashlib
import json
import re
import signal
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tokenizers
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper

from omwatch.errors import Refused
from omwatch.search.semantic import calibration, files, staging
from omwatch.search.semantic.client import Model
from omwatch.search.semantic.encoder import Encoder, unit
from omwatch.search.semantic.protocol import Key, Nearest
from tests.support.waiting import until

PAIRS = [pair for pairs in calibration.samples().values() for pair in pairs]
OWN_WORDS = "[UNK] [CLS] [SEP] query passage : car automobile battery flat invoices yearly kubernetes ingress"
WORDS = list(dict.fromkeys(OWN_WORDS.split() + re.findall(r"\w+", str(PAIRS).lower())))
USUAL = {
    "input_ids": TensorProto.INT64,
    "attention_mask": TensorProto.INT64,
    "token_type_ids": TensorProto.INT64,
}
LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 90000000\n"


def table(size=256, seed=0):
    rows = np.random.default_rng(seed).normal(size=(len(WORDS), size)).astype(np.float32)
    rows[WORDS.index("car")] = rows[WORDS.index("automobile")]
    rows[:3] *= 0.01
    return rows


TABLE = table()


def states(text, rows=TABLE):
    return rows[[WORDS.index(word) for word in ["[CLS]", *text.split(), "[SEP]"]]]


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))


def build(folder, rows=TABLE, inputs=USUAL, outputs=None, name="onnx/model.onnx", length="n", **saving):
    """`outputs` maps each name to what it gives: words, sums so far, sums from here on, or one sum."""
    constants = {"rows": rows, "one": np.array(1), "axes": np.array([1])}
    nodes = [helper.make_node("Gather", ["rows", "input_ids"], ["looked_up"])]
    if "position_ids" in inputs:
        constants["scales"] = np.linspace(1, 2, 64, dtype=np.float32)[:, None]
        nodes += [
            helper.make_node("Gather", ["scales", "position_ids"], ["scale"]),
            helper.make_node("Mul", ["looked_up", "scale"], ["scaled"]),
        ]
    words, outputs = nodes[-1].output[0], outputs or {"last_hidden_state": "words"}
    for output, kind in outputs.items():
        nodes.append(
            {
                "words": helper.make_node("Identity", [words], [output]),
                "so far": helper.make_node("CumSum", [words, "one"], [output]),
                "from here": helper.make_node("CumSum", [words, "one"], [output], reverse=1),
                "sum": helper.make_node("ReduceSum", [words, "axes"], [output], keepdims=0),
            }[kind]
        )
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info(each, type, ["batch", length]) for each, type in inputs.items()],
        [
            helper.make_tensor_value_info(each, helper.np_dtype_to_tensor_dtype(rows.dtype), None)
            for each in outputs
        ],
        [numpy_helper.from_array(value, key) for key, value in constants.items()],
    )
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / name, **saving)
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    write(folder / "tokenizer.json", tokenizer)
    return folder


def add_dense(folder, weight, bias):
    kinds = {"": "Transformer", "1_Pooling": "Pooling", "2_Dense": "Dense", "3_Normalize": "Normalize"}
    write(folder / "modules.json", [{"path": path, "type": f"models.{kind}"} for path, kind in kinds.items()])
    write(folder / "2_Dense/config.json", {"activation_function": "torch.nn.modules.activation.Tanh"})
    header, data = {}, b""
    for name, tensor in {"linear.bias": bias, "linear.weight": weight}.items():
        header[name] = {
            "dtype": "F32",
            "shape": tensor.shape,
            "data_offsets": [len(data), len(data) + tensor.nbytes],
        }
        data += tensor.tobytes()
    encoded = json.dumps(header).encode()
    (folder / "2_Dense/model.safetensors").write_bytes(len(encoded).to_bytes(8, "little") + encoded + data)


class Installed:
    def __init__(self, root):
        self.folder, self._staged = root / "installed", root / "staged"

    def take(self, source):
        staging.stage(source, self._staged)
        files.adopt(self._staged, self.folder)
        return Encoder(self.folder)

    def identity_of(self, source):
        self.take(source)
        return files.identity(self.folder)

    def holds(self, vector, expected):
        """Whether `vector` is `expected`, but for calibration."""
        common = np.load(files.location(self.folder) / files.COMMON)
        return np.allclose(vector, unit(expected - common.T @ (common @ expected)), atol=2e-3)


@pytest.fixture
def installed(tmp_path):
    return Installed(tmp_path)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "a model"


@pytest.mark.parametrize(
    "shape",
    [
        {"inputs": {"input_ids": TensorProto.INT64}},
        {"inputs": {"attention_mask": TensorProto.FLOAT, "input_ids": TensorProto.INT32}},
        {"outputs": {"token_embeddings": "so far", "sentence_embedding": "sum"}},
        {"outputs": {"pooler_output": "so far", "last_hidden_state": "words"}},
        {"outputs": {"output_0": "words"}},
        {"outputs": {"output_0": "sum"}},
        {"rows": table(1024)},
        {"rows": TABLE.astype(np.float16)},
        {"name": "model.onnx"},
        {"name": "onnx/model_qint8_arm64.onnx"},
        {"name": "encoder.onnx", "save_as_external_data": True, "location": "encoder.onnx_data"},
        {"save_as_external_data": True, "location": "long name " * 20},
        {"save_as_external_data": True, "all_tensors_to_one_file": False},
    ],
)
def test_each_kind_of_export_gives_the_mean_of_its_tokens(installed, folder, shape):
    vector = installed.take(build(folder, **shape)).encode("flat battery")
    assert installed.holds(vector, states("flat battery", shape.get("rows", TABLE)).mean(axis=0))
    assert vector.dtype == np.float32
    assert np.linalg.norm(vector) == pytest.approx(1)


@pytest.mark.parametrize(("model_type", "first"), [("bert", 0), ("xlm-roberta", 2)])
def test_positions_count_as_the_architecture_does(installed, folder, model_type, first):
    build(folder, inputs=USUAL | {"position_ids": TensorProto.INT64})
    write(folder / "config.json", {"model_type": model_type, "max_position_embeddings": 64})
    encoder = installed.take(folder)
    scales = np.linspace(1, 2, 64)[first:, None]
    text = " ".join(["flat"] * 30 + ["battery"] * (32 - first))
    assert installed.holds(encoder.encode(text + " invoices"), (states(text) * scales).mean(axis=0))


@pytest.mark.parametrize(
    ("file", "content", "kind"),
    [
        (
            "1_Pooling/config.json",
            {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False},
            "from here",
        ),
        ("1_Pooling/config.json", {"pooling_mode": "cls"}, "from here"),
        ("1_Pooling/config.json", {"pooling_mode_lasttoken": True}, "so far"),
        ("omwatch.toml", 'pooling = "cls"', "from here"),
    ],
)
def test_the_stated_token_is_taken_even_when_the_onnx_folder_is_named(installed, folder, file, content, kind):
    write(build(folder, outputs={"last_hidden_state": kind}) / file, content)
    assert installed.holds(
        installed.take(folder / "onnx").encode("flat battery"), states("flat battery").sum(0)
    )


def test_max_pooling(installed, folder):
    write(build(folder) / "1_Pooling/config.json", {"pooling_mode_max_tokens": True})
    assert installed.holds(installed.take(folder).encode("flat battery"), states("flat battery").max(axis=0))


@pytest.mark.parametrize("in_graph", [False, True])
def test_a_dense_layer_is_applied_unless_the_graph_has_done_it(installed, folder, in_graph):
    weight, bias, mean = (
        table(seed=1)[3:203] / 16,
        table(seed=2)[3, :200] / 10,
        states("flat battery").mean(0),
    )
    add_dense(build(folder, outputs={"sentence_embedding": "sum"} if in_graph else None), weight, bias)
    vector = installed.take(folder).encode("flat battery")
    assert installed.holds(vector, mean if in_graph else np.tanh(weight @ mean + bias))


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("config_sentence_transformers.json", {"prompts": {"query": "query: ", "document": "passage: "}}),
        (
            "config_sentence_transformers.json",
            {"prompts": {"query": "query: ", "document": "", "passage": "passage: "}},
        ),
        ("omwatch.toml", 'query_prefix = "query: "\npassage_prefix = "passage: "'),
    ],
)
def test_queries_and_stored_text_get_their_own_prefixes(installed, folder, file, content):
    write(build(folder) / file, content)
    encoder = installed.take(folder)
    assert installed.holds(encoder.encode_query("car"), states("query : car").mean(axis=0))
    assert installed.holds(encoder.encode("car"), states("passage : car").mean(axis=0))


def test_a_prefix_is_left_out_of_the_mean_if_the_model_says_so(installed, folder):
    write(build(folder) / "omwatch.toml", 'query_prefix = "query: "')
    write(folder / "1_Pooling/config.json", {"pooling_mode": "mean", "include_prompt": False})
    assert installed.holds(installed.take(folder).encode_query("car"), states("car")[1:].mean(axis=0))


@pytest.mark.parametrize(
    ("file", "content", "limit"),
    [
        ("tokenizer_config.json", {"model_max_length": 10**30}, 256),
        ("tokenizer_config.json", {"model_max_length": 77}, 77),
        ("sentence_bert_config.json", {"max_seq_length": 128}, 128),
        ("omwatch.toml", "max_tokens = 400", 400),
    ],
)
def test_text_is_cut_at_the_limit(installed, folder, file, content, limit):
    write(build(folder) / file, content)
    kept = "flat " * (limit - 3) + "battery"
    assert installed.holds(installed.take(folder).encode(kept + " invoices"), states(kept).mean(axis=0))


def test_a_cache_snapshot_is_copied_through_its_links(installed, folder, tmp_path):
    build(folder, save_as_external_data=True, location="model.onnx_data")
    blobs = []
    for file in [each for each in folder.rglob("*") if each.is_file()]:
        blobs.append(file.rename(tmp_path / f"blob{len(blobs)}"))
        file.symlink_to(blobs[-1])
    installed.take(folder)
    for blob in blobs:
        blob.unlink()
    assert installed.holds(Encoder(installed.folder).encode("car"), states("car").mean(axis=0))


def test_the_smallest_file_that_was_fetched_is_used_unless_another_is_chosen(installed, folder):
    build(folder, table(512))
    build(folder, table(128), name="onnx/model_quantized.onnx")
    assert len(installed.take(folder).encode("car")) == 128
    write(folder / "omwatch.toml", 'weights = "onnx/model.onnx"')
    assert len(installed.take(folder).encode("car")) == 512
    write(folder / "omwatch.toml", "")
    write(folder / "onnx/model_quantized.onnx", LFS)
    assert len(installed.take(folder).encode("car")) == 512


def test_calibration_removes_what_all_texts_and_one_language_share(installed, folder):
    russian = [index for index, word in enumerate(WORDS) if re.fullmatch("[а-я]+", word)]
    rows = TABLE + 2 * table(seed=1)[3]
    rows[russian] += 3 * table(seed=2)[3]
    first, second = (" ".join(WORDS[index] for index in russian[start::20]) for start in (0, 1))
    encoder = installed.take(build(folder, rows))
    for query, text in [("kubernetes ingress", "invoices yearly"), (first, second)]:
        assert unit(states(query, rows).mean(axis=0)) @ unit(states(text, rows).mean(axis=0)) > 0.8
        assert abs(encoder.encode_query(query) @ encoder.encode(text)) < 0.25
    assert encoder.encode_query("car battery") @ encoder.encode("automobile battery flat") > 0.6


def test_the_identity_changes_with_all_that_changes_vectors_and_with_nothing_else(installed, folder):
    build(folder, save_as_external_data=True, location="data")
    seen = [installed.identity_of(folder)]
    write(folder / "README.md", "Changes nothing")
    folder = folder.rename(folder.with_name("moved"))
    assert installed.identity_of(folder) == seen[0]
    (folder / "onnx/data").write_bytes(table(seed=1).tobytes())
    seen.append(installed.identity_of(folder))
    for file, content in {
        "tokenizer.json": (folder / "tokenizer.json").read_text().replace("Lowercase", "NFC"),
        "1_Pooling/config.json": {"pooling_mode": "max"},
        "sentence_bert_config.json": {"max_seq_length": 200},
        "omwatch.toml": 'query_prefix = "query: "',
    }.items():
        write(folder / file, content)
        seen.append(installed.identity_of(folder))
    assert len(set(seen)) == len(seen)
    assert {each.name for each in installed.folder.iterdir()} == {files.IDENTITY, seen[-1]}


def cut(file):
    file.write_bytes(file.read_bytes()[:-5000])


def rename(file, *names):
    for name in names:
        file.with_name(name).write_bytes(file.read_bytes())
    file.unlink()


def with_data(folder):
    return build(folder, save_as_external_data=True, location="data") / "onnx/data"


def point_outside(folder):
    with_data(folder)
    graph = folder / "onnx/model.onnx"
    graph.write_bytes(graph.read_bytes().replace(b"\x04data", b"\x04../d"))


RERANKER = {"architectures": ["BertForSequenceClassification"]}
FAULTS = {
    "no .onnx file.*optimum-cli": lambda at: (at / "onnx/model.onnx").unlink(),
    "several models.*weights =": lambda at: rename(at / "onnx/model.onnx", "text.onnx", "vision.onnx"),
    "tokenizer.json is missing": lambda at: (at / "tokenizer.json").unlink(),
    "tokenizer.json cannot be read": lambda at: cut(at / "tokenizer.json"),
    "tokenizer.json is only a Git LFS": lambda at: write(at / "tokenizer.json", LFS),
    "model.onnx is only a Git LFS.*git lfs pull": lambda at: write(at / "onnx/model.onnx", LFS),
    "model.onnx is empty": lambda at: write(at / "onnx/model.onnx", ""),
    "cannot be loaded.*download it again": lambda at: cut(at / "onnx/model.onnx"),
    "cannot be loaded.*its data is cut short": lambda at: cut(with_data(at)),
    "data is missing": lambda at: with_data(at).unlink(),
    "data outside its folder": point_outside,
    "leads nowhere": lambda at: (
        (at / "tokenizer.json").unlink(),
        (at / "tokenizer.json").symlink_to("gone"),
    ),
    "holds a classifier or a reranker": lambda at: write(at / "config.json", RERANKER),
    "scores and not vectors, as": lambda at: build(at, outputs={"logits": "words"}),
    r"scores and not vectors\.": lambda at: build(at, table(2), outputs={"output_0": "sum"}),
    "cannot give: pixel_values": lambda at: build(at, inputs=USUAL | {"pixel_values": TensorProto.FLOAT}),
    "one fixed size": lambda at: build(at, length=128),
    "tokens that the model lacks": lambda at: build(at, TABLE[:-1]),
    "cannot take 256 tokens.*max_tokens": lambda at: build(
        at, inputs=USUAL | {"position_ids": TensorProto.INT64}
    ),
    "not numbers": lambda at: build(at, TABLE * np.nan),
    "do not tell related": lambda at: write(at / "omwatch.toml", 'pooling = "cls"'),
    "pools by weightedmean": lambda at: write(at / "1_Pooling/config.json", {"pooling_mode": "weightedmean"}),
    "has a LSTM step": lambda at: write(at / "modules.json", [{"path": "1", "type": "models.LSTM"}]),
    "config.json is not JSON": lambda at: write(at / "config.json", "<html>"),
    "not a sentence model's": lambda at: write(at / "config.json", [1]),
    "is not TOML": lambda at: write(at / "omwatch.toml", "pooling = cls"),
    "Did you mean 'query_prefix'": lambda at: write(at / "omwatch.toml", 'query-prefix = ""'),
    "`max_tokens` must be a whole number, 16": lambda at: write(at / "omwatch.toml", "max_tokens = 0"),
    "other.onnx is missing. Correct weights": lambda at: write(at / "omwatch.toml", 'weights = "other.onnx"'),
}


@pytest.mark.parametrize("message", FAULTS)
def test_what_is_no_sound_sentence_model_is_refused_with_a_cause_and_a_fix(installed, folder, message):
    FAULTS[message](build(folder))
    with pytest.raises(Refused, match=message) as refusal:
        installed.take(folder)
    assert refusal.value.fix


@pytest.mark.slow
def test_the_default_model_keeps_its_identity_its_place_and_its_vectors(installed, folder):
    tokenizer, weights = (
        Path(hf_hub_download(files._REPOSITORY, name, revision=files._REVISION))
        for name in (files.TOKENIZER, files._HUB_WEIGHTS)
    )
    installed.take(build(folder))
    encoder = installed.take(tokenizer.parent)
    assert files.identity(installed.folder) == hashlib.sha256(weights.read_bytes()).hexdigest()
    assert {each.name for each in installed.folder.iterdir()} == {"identity", "model.onnx", "tokenizer.json"}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(weights, options)
    split = tokenizers.Tokenizer.from_file(str(tokenizer)).compile()
    for text in ("car won't turn on", str(PAIRS)):
        ids = np.array(
            [split.encode(text, padding=None, truncation=tokenizers.Truncation(max_length=128)).ids]
        )
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        assert np.array_equal(encoder.encode(text), unit(session.run(None, inputs)[0][0].mean(axis=0)))
    installed.take(folder)
    assert not (installed.folder / "model.onnx").exists()


def test_a_running_daemon_changes_models_and_keeps_its_own_when_one_is_refused(home, tmp_path):
    def search(query):
        reply = home.request("search", query=query, project=str(home.project), timeout_ms=100_000)
        return reply["mode"], [hit["id"] for hit in reply["hits"]]

    ledger = home.ledger()
    memory, _ = ledger.observe("automobile battery"), ledger.observe("invoices yearly")
    home.start()
    for size in (256, 512):
        source = build(tmp_path / str(size), table(size) + 2 * table(size, seed=1)[3])
        home.json("install", "--no-service", "--model", source)
        home.json("sync")
        assert home.rows("SELECT length(vector) FROM vectors") == [(size,), (size,)]
        assert search("car") == ("hybrid", [memory])
        assert search("kubernetes ingress") == ("hybrid", [])
    cut(source / "onnx/model.onnx")
    refused = home.run("install", "--no-service", "--model", source)
    assert refused.returncode == 2
    assert "download it again" in refused.stderr
    home.json("install", "--no-service", "--with", "semantic")
    home.stop()
    home.start()
    assert search("car") == ("hybrid", [memory])


@pytest.fixture
def process(installed, folder, archive):
    installed.take(build(folder))
    with contextlib.closing(Model(installed.folder, archive.path, 60)) as model:
        yield model


def about_a_car(loose, matched=()):
    return Nearest("car", 1, [], [Key(None, id) for id in matched], [], [], loose)


def test_of_the_notes_only_the_nearest_and_those_that_words_matched_are_told(process):
    notes = {"bills": "invoices yearly", "car": "automobile", "cluster": "kubernetes ingress"}
    question = about_a_car(notes, ["bills"])
    found = until(lambda: (near := process.nearest(question, 100).memories).get(Key(None, "car")) and near)
    assert set(found) == {Key(None, "car"), Key(None, "bills")}
    assert found[Key(None, "car")].cosine == pytest.approx(1)
    assert Key(None, "car") not in process.nearest(about_a_car({"bills": notes["bills"]}), 100).memories


def test_a_request_too_large_for_the_pipe_keeps_its_deadline_and_the_next_gets_its_own_answer(process):
    process.embed(["car"])
    process._process.send_signal(signal.SIGSTOP)
    with pytest.raises(TimeoutError):
        process.nearest(about_a_car(dict.fromkeys(map(str, range(50_000)), "invoices")), 0.1)
    process._process.send_signal(signal.SIGCONT)
    assert list(process.nearest(about_a_car({"car": "automobile"}), 100).memories) == [Key(None, "car")]


def test_the_process_ends_when_idle_though_half_a_request_was_sent(installed, folder, archive):
    installed.take(build(folder))
    with contextlib.closing(Model(installed.folder, archive.path, 0.5)) as model:
        with pytest.raises(TimeoutError):
            model.nearest(about_a_car(dict.fromkeys(map(str, range(50_000)), "invoices")), 0)
        until(lambda: model._process.poll() is not None)
