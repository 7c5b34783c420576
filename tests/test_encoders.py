"""Pretrained encoders. RAWSED_TEST_ENCODERS may name a folder with the real yamnet.onnx and birdnet.tflite."""

import copy
import json
import os
import shutil
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import flatbuffers
import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from ai_edge_litert import schema_py_generated as tflite
from ai_edge_litert.interpreter import Interpreter
from onnx import helper, numpy_helper
from safetensors.torch import load_file, save_file

import rawsed
from rawsed.detection.detector import Detector
from rawsed.detection.model_header import read_description
from rawsed.encoders import yamnet
from rawsed.encoders.base import Features
from rawsed.encoders.reading import encoder_spec
from rawsed.encoders.resampling import Resampler
from rawsed.errors import InputError
from rawsed.files import content_hash
from rawsed.models.registry import model_spec
from rawsed.models.starting import untrained
from rawsed.models.with_encoder import at_frames
from rawsed.study.launching import plan_study
from tests.conftest import rawsed_cli, tones, write_recordings

WINDOW = 800  # of the made-up embedding models, at 8 kHz
COMMIT = "c0ffee00" * 5
STACK = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 24}
pytestmark = pytest.mark.filterwarnings("ignore:At least one mel filter")  # AST's own lowest band is empty
NOISE = 0.1 * torch.randn(2, 16_000, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    """Stands in for Hugging Face, with the files of `hub.folder` if that is set, and notes what is asked for."""
    monkeypatch.chdir(tmp_path)
    hub = SimpleNamespace(folder=None, asked=[])
    cache = tmp_path / "hub cache"
    scan = huggingface_hub.scan_cache_dir

    def model_info(name, revision):
        hub.asked.append((name, revision))
        if hub.folder is None:
            raise OSError("no route")
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=file.name) for file in hub.folder.iterdir()])

    def snapshot_download(name, revision, allow_patterns):
        repository = cache / f"models--{name.replace('/', '--')}"
        snapshot = repository / "snapshots" / COMMIT
        snapshot.mkdir(parents=True, exist_ok=True)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / revision).write_text(COMMIT)
        for file in allow_patterns:
            shutil.copy(hub.folder / file, snapshot)
        return snapshot

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    monkeypatch.setattr(huggingface_hub, "scan_cache_dir", lambda: scan(cache))
    return hub


def real(name):
    folder = os.environ.get("RAWSED_TEST_ENCODERS")
    if not folder or not Path(folder, name).is_file():
        pytest.skip(f"RAWSED_TEST_ENCODERS has no {name}")
    return Path(folder, name)


def network_with(source, model="LOGX", **sizes):
    spec = model_spec(model, 2, encoder=encoder_spec(str(source)), channels=16, units=16, bands=16, **sizes)
    return untrained(spec, seed=0).eval()


def onnx_model(nodes, weights, input_shape, outputs):
    tensors = [numpy_helper.from_array(values, name) for name, values in weights.items()]
    audio = helper.make_tensor_value_info("audio", onnx.TensorProto.FLOAT, input_shape)
    graph = helper.make_graph(
        nodes, "made up", [audio], list(map(helper.make_empty_tensor_value_info, outputs)), tensors
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def run_onnx(model, audio):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"audio": audio})


def energy_model(window=WINDOW, width=4, outputs=("scores",)):
    """A classifier whose embedding is the window's energy, `width` times."""
    nodes = [
        helper.make_node("ReduceSumSquare", ["audio"], ["energy"]),
        helper.make_node("Mul", ["energy", "ones"], ["embedding"]),
        helper.make_node("MatMul", ["embedding", "classifier"], ["logits"]),
        helper.make_node("Sigmoid", ["logits"], ["scores"]),
    ]
    weights = {"ones": np.ones((1, width), np.float32), "classifier": np.ones((width, 3), np.float32)}
    return onnx_model(nodes, weights, ["batch", window], outputs)


def with_notes(file, **notes):
    Path(f"{file}.json").write_text(json.dumps({"sample_rate": 8000} | notes))
    return file


def saved(model, file, **options):
    onnx.save(model, file, **options)
    return Path(file)


def tflite_classifier():
    """A classifier whose embedding is the absolute value of each sample."""
    codes = [tflite.BuiltinOperator.ABS, tflite.BuiltinOperator.FULLY_CONNECTED]
    shapes = {"audio": [1, WINDOW], "magnitudes": [1, WINDOW], "classifier": [3, WINDOW], "logits": [1, 3]}
    tensors = [
        tflite.TensorT(shape=shape, name=name, buffer=int(name == "classifier")) for name, shape in shapes.items()
    ]
    operators = [tflite.OperatorT(0, inputs=[0], outputs=[1]), tflite.OperatorT(1, inputs=[1, 2, -1], outputs=[3])]
    return tflite.ModelT(
        version=3,
        operatorCodes=[tflite.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code) for code in codes],
        subgraphs=[tflite.SubGraphT(tensors=tensors, inputs=[0], outputs=[3], operators=operators)],
        buffers=[tflite.BufferT(), tflite.BufferT(data=np.ones(3 * WINDOW, np.float32).view(np.uint8))],
    )


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@pytest.fixture
def onnx_file():
    return with_notes(saved(energy_model(), "energy.onnx"))


@pytest.fixture
def tflite_file():
    Path("magnitudes.tflite").write_bytes(packed(tflite_classifier()))
    return with_notes(Path("magnitudes.tflite"))


@pytest.fixture(scope="module")
def yamnet_file(tmp_path_factory):
    """YAMNet's graph with random weights. Its kernels are symmetric in time, so that a click's response is too."""
    random = np.random.default_rng(0)
    nodes = []
    weights = {"classifier": random.normal(0, 0.01, (521, 1024)), "offsets": random.normal(0, 1, 521)}
    planes = "audio"
    for depth, layer in enumerate(yamnet.LAYERS, 1):
        kernel = random.normal(0, 1, (layer.outputs, layer.inputs // layer.groups, layer.kernel, layer.kernel))
        kernel = kernel + kernel[:, :, ::-1]
        weights[f"kernel{depth}"] = kernel / kernel.std() * (2 / kernel[0].size) ** 0.5
        weights[f"bias{depth}"] = random.normal(0, 0.1, layer.outputs)
        pads = [0, 0, 1, 1] if layer.stride == 2 else [layer.kernel // 2] * 4
        options = {"group": layer.groups, "strides": [layer.stride] * 2, "pads": pads}
        nodes.append(helper.make_node("Conv", [planes, f"kernel{depth}", f"bias{depth}"], [f"sum{depth}"], **options))
        planes = f"planes{depth}"
        nodes.append(helper.make_node("Relu", [f"sum{depth}"], [planes]))
    nodes.append(helper.make_node("ReduceMean", [planes], ["means"], axes=[2, 3], keepdims=0))
    nodes.append(helper.make_node("Gemm", ["means", "classifier", "offsets"], ["class_scores"], transB=1))
    weights = {name: values.astype(np.float32) for name, values in weights.items()}
    model = onnx_model(nodes, weights, [1, 1, 96, 64], ["class_scores"])
    return saved(model, tmp_path_factory.mktemp("yamnet") / "tagger.onnx")


@pytest.fixture(scope="module")
def transformers_models(tmp_path_factory):
    """Tiny random models with their feature extractors, each saved in a folder."""
    import transformers as library

    whisper = {"d_model": 16, "encoder_layers": 3, "decoder_layers": 1, "max_source_positions": 50}
    whisper |= {f"{half}_{size}": 4 for half in ("encoder", "decoder") for size in ("attention_heads", "ffn_dim")}
    wav2vec2 = STACK | {"conv_dim": [8] * 7, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
    large = wav2vec2 | {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
    ast = STACK | {"num_hidden_layers": 7, "max_length": 100}
    torch.manual_seed(0)
    pairs = {
        "whisper": (
            library.WhisperModel(library.WhisperConfig(**whisper)),
            library.WhisperFeatureExtractor(chunk_length=1),
        ),
        "wav2vec2": (library.Wav2Vec2ForCTC(library.Wav2Vec2Config(**wav2vec2)), library.Wav2Vec2FeatureExtractor()),
        "wav2vec2-large": (library.Wav2Vec2Model(library.Wav2Vec2Config(**large)), library.Wav2Vec2FeatureExtractor()),
        "ast": (
            library.ASTForAudioClassification(library.ASTConfig(**ast)),
            library.ASTFeatureExtractor(max_length=100),
        ),
    }
    models = {}
    for name, (model, extractor) in pairs.items():
        for values in model.parameters():
            values.data += 0.1 * torch.randn_like(values)  # many start as zeros or ones
        folder = tmp_path_factory.mktemp(name)
        model.save_pretrained(folder)
        extractor.save_pretrained(folder)
        models[name] = SimpleNamespace(model=model.eval(), extractor=extractor, folder=folder)
    return models


@pytest.fixture(params=["yamnet_file", "onnx_file", "tflite_file", "whisper", "wav2vec2-large", "ast"])
def any_encoder(request):
    if request.param.endswith("_file"):
        return request.getfixturevalue(request.param)
    return request.getfixturevalue("transformers_models")[request.param].folder


@pytest.mark.parametrize("rate", [8000, 16_000, 24_000, 44_100, 250_001])
def test_resampling_keeps_a_tone_in_place_and_removes_what_does_not_fit(rate):
    resampler = Resampler(rate, 16_000)
    turns = 2 * torch.pi * torch.arange(rate // 10, dtype=torch.float64) / rate
    too_high = torch.sin(10_000 * turns) if rate > 20_000 else 0
    resampled = resampler((torch.sin(1000 * turns) + too_high).float()[None])[0]
    expected = torch.sin(2000 * torch.pi * torch.arange(len(resampled)) / float(rate * resampler.ratio))
    assert len(resampled) == 1600
    torch.testing.assert_close(resampled[50:-50], expected[50:-50], atol=0.005, rtol=0)


def test_features_are_interpolated_at_the_centres_of_frames():
    positions = 150.0 + 100 * torch.arange(4)
    aligned = at_frames(Features(positions[None, :, None], first=150, step=100), frames=8, frame=80)
    assert aligned.flatten().tolist() == pytest.approx([150, 150, 200, 280, 360, 440, 450, 450])


@torch.no_grad()
def test_a_sound_changes_the_frames_at_its_own_time(monkeypatch, any_encoder):
    """The centre of the change is averaged over places, since each encoder has a grid of its own."""
    network = network_with(any_encoder, sample_rate=24_000, frame=240)
    monkeypatch.setattr("rawsed.models.with_encoder._at_one_level", lambda waveforms: waveforms)
    network.encoder.standardise = False  # wav2vec2's would spread the change everywhere
    for name, values in network.encoder.named_parameters():
        if ".mix." in name or "positions." in name:  # and so would attention and wide random kernels
            values.zero_()
        elif name in ("first.weight", "second.weight"):  # Whisper's random kernels would lean to one side
            values += values.flip(2)
    random = torch.Generator().manual_seed(0)
    background = torch.zeros(72_000)
    centres = 26_400 + 240 * torch.arange(32)
    waveforms = background.repeat(len(centres), 1)
    for waveform, centre in zip(waveforms, centres, strict=True):
        waveform[centre - 480 : centre + 480] += 0.03 * torch.randn(960, generator=random)
    change = (network.encoded(waveforms, 300) - network.encoded(background[None], 300)).square().sum(2)
    middles = (change * (torch.arange(300) + 0.5) * 240).sum(1) / change.sum(1)
    assert abs((middles - centres).mean()) / 24_000 < 0.012


def without_rounding(model):
    for node in model.graph.node:
        if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            node.CopyFrom(helper.make_node("Identity", node.input[:1], node.output))
    model.graph.ClearField("value_info")
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    return model


@pytest.mark.parametrize("is_real", [False, True])
def test_yamnet_in_torch_equals_its_graph(is_real, yamnet_file):
    file = real("yamnet.onnx") if is_real else yamnet_file
    encoder = network_with(file).encoder
    waveforms = torch.from_numpy(tones(0.96, [(0.2, 0.7, "low")]))[None]
    patch = encoder.log_mel(waveforms, 96)
    model = without_rounding(onnx.load(file))
    rectified = [node.output[0] for node in model.graph.node if node.op_type == "Relu"]
    model.graph.output.extend(helper.make_empty_tensor_value_info(rectified[depth - 1]) for depth in yamnet.TAPS)
    _, *taps = map(torch.from_numpy, run_onnx(model, patch.numpy()))
    features = (output.values for output in encoder(waveforms))
    for values, planes in zip(features, taps, strict=True):
        torch.testing.assert_close(values, torch.cat([planes.mean(3), planes.amax(3)], 1).mT, atol=1e-3, rtol=1e-3)


def test_the_encoder_hears_the_same_at_any_gain(yamnet_file):
    network = network_with(yamnet_file)
    waveforms = torch.from_numpy(tones(2, [(0.2, 0.7, "low")]))[None]
    torch.testing.assert_close(network.encoded(waveforms / 30, 50), network.encoded(waveforms, 50), atol=0.02, rtol=0)


def test_yamnet_is_read_from_an_archive_with_quantised_external_weights(yamnet_file):
    model = onnx.load(yamnet_file)
    kernel = next(tensor for tensor in model.graph.initializer if tensor.name == "kernel1")
    integers = (numpy_helper.to_array(kernel) * 20).round().astype(np.int8)
    scales = np.linspace(0.04, 0.06, 32, dtype=np.float32)
    kernel.CopyFrom(numpy_helper.from_array(integers, "integers"))
    model.graph.initializer.append(numpy_helper.from_array(scales, "scales"))
    model.graph.node.insert(0, helper.make_node("DequantizeLinear", ["integers", "scales"], ["kernel1"], axis=0))
    saved(model, "model.onnx", save_as_external_data=True, location="model.data")
    Path("folder").mkdir()
    with zipfile.ZipFile("folder/YamNet_w8a8.onnx.zip", "w") as archive:
        for name in ("model.onnx", "model.data"):
            archive.write(name, f"job/{name}")
    weights = network_with("folder").encoder.convolutions[0].weight
    np.testing.assert_allclose(weights, integers * scales[:, None, None, None])


@pytest.mark.parametrize("name", ["wav2vec2", "wav2vec2-large"])
@torch.no_grad()
def test_wav2vec2_equals_the_librarys(name, transformers_models):
    theirs = transformers_models[name]
    inputs = theirs.extractor(list(NOISE.numpy()), sampling_rate=16_000, return_tensors="pt")
    expected = theirs.model(**inputs, output_hidden_states=True).hidden_states[2]
    torch.testing.assert_close(network_with(theirs.folder).encoder(NOISE)[0].values, expected, atol=1e-3, rtol=1e-3)


@torch.no_grad()
def test_whisper_equals_the_librarys(transformers_models):
    theirs = transformers_models["whisper"]
    encoder = network_with(theirs.folder).encoder
    spectrogram = encoder.log_mel(NOISE).mT
    # Their first window is centred half a hop earlier, and they fill the ends in another way.
    inputs = theirs.extractor(list(NOISE[:, 80:].numpy()), sampling_rate=16_000, return_tensors="pt")
    torch.testing.assert_close(spectrogram[..., 2:-2], inputs.input_features[..., 2:-2], atol=1e-3, rtol=0)
    expected = theirs.model.encoder(spectrogram, output_hidden_states=True).hidden_states[2]
    torch.testing.assert_close(encoder(NOISE)[0].values, expected, atol=1e-3, rtol=1e-3)
    assert encoder(NOISE[:, :3200])[0].values.shape == (2, 10, 16)


@torch.no_grad()
def test_ast_equals_the_librarys(transformers_models):
    theirs = transformers_models["ast"]
    encoder = network_with(theirs.folder).encoder
    inputs = theirs.extractor(list(np.pad(NOISE, ((0, 0), (120, 120)))), sampling_rate=16_000, return_tensors="pt")
    torch.testing.assert_close(encoder.log_mel(NOISE), inputs.input_values, atol=1e-3, rtol=0)
    states = theirs.model(**inputs, output_hidden_states=True).hidden_states[6][:, 2:].unflatten(1, (12, 9))
    expected = torch.cat([states.mean(1), states.amax(1)], 2)
    torch.testing.assert_close(encoder(NOISE)[0].values, expected, atol=1e-3, rtol=1e-3)


def test_a_classifier_gives_its_embedding_for_evenly_spread_windows(onnx_file, tflite_file):
    waveforms = NOISE[:, :2000]
    windows = waveforms.unfold(1, WINDOW, 600)
    magnitudes = network_with(tflite_file).encoder(waveforms)[0]
    assert (magnitudes.first, magnitudes.step) == (400, 600)
    torch.testing.assert_close(magnitudes.values, windows.abs())
    energies = network_with(onnx_file).encoder(waveforms)[0].values
    torch.testing.assert_close(energies, windows.square().sum(2, keepdim=True).expand(-1, -1, 4))
    assert encoder_spec(str(with_notes(onnx_file, output="logits"))).sizes["width"] == 3


def test_perch_is_known_by_its_shapes():
    file = saved(energy_model(160_000, 1536, outputs=("scores", "embedding")), "perch.onnx")
    assert encoder_spec(str(file)).sizes == {"runtime": "onnx", "sample_rate": 32_000, "window": 160_000, "width": 1536}


@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
def test_the_real_birdnet_gives_the_input_of_its_classifier():
    encoder = network_with(real("birdnet.tflite")).encoder
    window = tones(3, [(1, 2, "NA")], rate=48_000)[None]
    original = Interpreter(str(real("birdnet.tflite")), experimental_preserve_all_tensors=True)
    original.allocate_tensors()
    original.set_tensor(0, window)
    original.invoke()
    pooled = next(tensor for tensor in original.get_tensor_details() if tensor["name"] == "model/GLOBAL_AVG_POOL/Mean")
    assert encoder.sample_rate == 48_000
    embedding = encoder(torch.from_numpy(window))[0].values[0]
    np.testing.assert_allclose(embedding, original.get_tensor(pooled["index"]), atol=0.01)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_only_the_rest_trains_and_is_checkpointed(any_encoder, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs CUDA")
    network = copy.deepcopy(network_with(any_encoder)).to(device).train()
    with torch.autocast(device, torch.bfloat16):
        logits = network(NOISE[:, :9600].to(device))
    logits.sum().backward()
    assert logits.shape == (2, 10, 2) and logits.isfinite().all()
    assert not any(module.training for module in network.encoder.modules())
    for name, values in network.named_parameters():
        assert values.requires_grad == (values.grad is not None) == (not name.startswith("encoder."))
    assert not any(name.startswith("encoder.") for name in network.state_dict())
    network.load_state_dict(network.state_dict())


def test_a_model_file_works_without_the_encoders_files(any_encoder):
    Path("copy").mkdir()
    for file in any_encoder.iterdir() if any_encoder.is_dir() else any_encoder.parent.glob(f"{any_encoder.name}*"):
        shutil.copy(file, "copy")
    detector = Detector.untuned(network_with("copy"), ["a", "b"])
    detector.save("my.model")
    shutil.rmtree("copy")
    loaded = rawsed.load("my.model", "cpu").network
    assert loaded.spec == detector.network.spec
    with torch.no_grad():
        for samples in (960, 57_600):  # one frame, and more than the transformers have positions for
            waveforms = NOISE.repeat(1, 4)[:, :samples]
            assert torch.equal(loaded(waveforms), detector.network(waveforms))


def test_the_commands_train_and_detect_with_an_encoder(tmp_path, yamnet_file):
    audio, labels = write_recordings(tmp_path, count=4, seconds=3)
    data = ["--audio", audio, "--labels", labels, "--encoder", yamnet_file, "-o", "my.model"]
    assert "LOG2D cannot use an encoder" in rawsed_cli("train", *data, "--model", "LOG2D", status=1).output
    brief = ["--epochs", 1, "--width", 16, "--settings", "steps_per_epoch=2", "--settings", "batch_size=2"]
    rawsed_cli("train", *data, *brief, "--model", "RAWX")
    description = read_description(Path("my.model"))
    assert description["format_version"] == 2
    assert description["architecture"]["encoder"]["revision"] == f"sha256:{content_hash(yamnet_file)}"
    trained = rawsed.load("my.model", "cpu").network.encoder
    assert all(map(torch.equal, trained.parameters(), network_with(yamnet_file).encoder.parameters()))
    rawsed_cli("detect", "my.model", audio, "-o", "events.tsv")
    assert Path("events.tsv").read_text().startswith("filename")
    assert "cannot be exported" in rawsed_cli("export", "my.model", "-o", "my.onnx", status=1).output


def test_a_study_trains_again_when_its_encoder_changes(onnx_file):
    params = Path("params.yaml")
    params.write_text("preset: smoke\nruns: [LOGX, RAWX]\ncontinued_runs: []\nmodels: {LOGX: {encoder: energy.onnx}}")

    def folders():
        return {run.folder: run.model for run in plan_study(params, {}).runs.values()}

    before = folders()
    onnx_file.touch()
    assert folders() == before
    saved(energy_model(width=5), onnx_file)
    assert [model for folder, model in folders().items() if folder not in before] == ["LOGX"]
    params.write_text(params.read_text().replace("LOGX", "LOG2D"))
    with pytest.raises(InputError, match="LOG2D cannot use an encoder"):
        folders()


def test_an_encoder_that_changed_after_planning_is_refused(onnx_file):
    spec = model_spec("LOGX", encoder=encoder_spec(str(onnx_file)))
    with_notes(onnx_file, sample_rate=16_000)
    with pytest.raises(InputError, match=r"energy\.onnx: has changed"):
        untrained(spec, seed=0)


def test_a_hub_name_records_its_commit_and_then_works_offline(hub, transformers_models):
    with pytest.raises(InputError, match=r"owner/tiny: .* cannot be fetched from Hugging Face \(no route\)"):
        encoder_spec("owner/tiny")
    hub.folder = Path(shutil.copytree(transformers_models["whisper"].folder, "published"))
    for unwanted in ("modeling.py", "pytorch_model.bin"):
        (hub.folder / unwanted).touch()
    spec = network_with("owner/tiny@v2").spec.encoder
    assert (spec.source, spec.revision) == ("owner/tiny", COMMIT)
    assert hub.asked == [("owner/tiny", "main"), ("owner/tiny", "v2")]
    fetched = {file.name for file in Path("hub cache").rglob(f"{COMMIT}/*")}
    assert fetched == {"config.json", "preprocessor_config.json", "model.safetensors"}
    hub.folder = None
    assert encoder_spec("owner/tiny@v2") == spec


@pytest.mark.parametrize("path", ["yamnet", "./gone/yamnet", "gone/yamnet.onnx", "here/yamnet", "a/b/c", "gone/model/"])
def test_a_mistyped_path_is_not_looked_for_on_the_hub(path, hub):
    Path("here").mkdir()
    with pytest.raises(InputError, match=f"{path}: no such file or folder"):
        encoder_spec(path)
    assert not hub.asked


def with_external_weights(model, location):
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location)
    model.graph.initializer[0].ClearField("raw_data")
    return model.SerializeToString()


BAD_FILES = [
    ({"a.onnx": b"text, not a model"}, "is not an ONNX model"),
    ({"a.onnx": b""}, "has no layers"),
    ({"a.onnx.zip": b"text"}, "is damaged"),
    ({"a.tflite": b"text"}, "is not a TFLite model"),
    ({"a.tflite": packed(tflite_classifier())[:200]}, "is damaged"),
    ({"a.onnx": b"", "b.onnx": b""}, "holds several models"),
    ({"notes.txt": b""}, "holds neither"),
    ({"config.json": b"{}", "pytorch_model.bin": b""}, "is stored as a pickle"),
    ({"config.json": b"{", "model.safetensors": b""}, "config.json is not a JSON object"),
    ({"config.json": b'{"model_type": "bert"}', "model.safetensors": b""}, "model_type is 'bert'"),
    ({"config.json": b'{"model_type": "whisper"}', "model.safetensors": b""}, "config.json lacks 'encoder_layers'"),
    ({"a.onnx": energy_model().SerializeToString()}, "sample rate is not known; write it in a.onnx.json"),
    ({"a.onnx": energy_model().SerializeToString(), "a.onnx.json": b'{"rate": 8000}'}, "a.onnx.json: rate"),
    ({"a.onnx": energy_model(window="any").SerializeToString()}, "one waveform of a fixed length"),
    ({"a.onnx": energy_model(outputs=("scores", "logits")).SerializeToString()}, "name the embedding"),
    ({"a.onnx": with_external_weights(energy_model(), "a.data")}, "a.data cannot be read"),
    ({"a.onnx": with_external_weights(energy_model(), "../a.data")}, "outside its own folder"),
]


@pytest.mark.parametrize(("files", "cause"), BAD_FILES, ids=[cause for _, cause in BAD_FILES])
def test_a_bad_encoder_is_named_with_the_cause(files, cause):
    Path("bad").mkdir()
    for name, content in files.items():
        Path("bad", name).write_bytes(content)
    with pytest.raises(InputError, match=f"^encoder bad: .*{cause}"):
        encoder_spec("bad")


def test_a_missing_library_is_named_with_its_extra(onnx_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"needs onnxruntime; run `pip install 'rawsed\[encoders\]'`"):
        encoder_spec(str(onnx_file))


def test_a_model_file_cannot_name_other_files_or_lack_its_encoder(onnx_file, tflite_file):
    Path("private").write_bytes(bytes(16))
    outside = tflite_classifier()
    outside.externalBufferGroups = [tflite.ExternalBufferGroupT(name="private")]
    for file, graph in {
        onnx_file: with_external_weights(energy_model(), "private"),
        tflite_file: packed(outside),
    }.items():
        model = Path(f"{file}.model")
        Detector.untuned(network_with(file), ["a", "b"]).save(model)
        metadata = {"rawsed": json.dumps(read_description(model))}
        weights = {name: values.clone() for name, values in load_file(model).items()}
        weights["encoder._extra_state"] = torch.tensor(list(graph), dtype=torch.uint8)
        save_file(weights, model, metadata)
        with pytest.raises(InputError, match="refers to weights in another file"):
            rawsed.load(model)
        del weights["encoder._extra_state"]
        save_file(weights, model, metadata)
        with pytest.raises(InputError, match="its weights do not fit"):
            rawsed.load(model)
