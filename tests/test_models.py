import subprocess
import sys

import pytest
import torch

import rawsed
from rawsed.models import dispatch
from rawsed.models.gabor import GaborBank
from rawsed.models.gru import Gru
from rawsed.models.lar import Lar
from rawsed.models.layers import BatchNorm, Dropout, pad_same
from rawsed.models.log_mel import LogMel
from tests.plain import calibrated, gradient_of, plain

THESIS_MODELS = ["LOG2D", "RAW2D", "LOG1D", "RAW1D", "PURE1D", "RAW2D_LAR3", "RAW2D_LAR3_TANH"]
SMALL = {"bands": 32, "channels": 16, "units": 16, "dropout": 0.0}


@pytest.fixture(params=["kernels", "torch", "cuda"])
def device(request, monkeypatch):
    """Each way a model can run."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    monkeypatch.setattr(dispatch, "_HAS_NUMBA", request.param == "kernels")
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    return "cuda" if request.param == "cuda" else "cpu"


@pytest.mark.parametrize(
    ("name", "frame", "wiring", "trainable", "total"),
    [
        ("LOG1D", 64, "corrected", 721_258, 724_330),
        ("RAW1D", 64, "corrected", 746_346, 749_930),
        ("PURE1D", 256, "corrected", 1_235_050, 1_236_586),
        ("PURE1D", 64, "corrected", 1_235_050, 1_236_586),
        ("LOG2D", 256, "corrected", 669_802, 670_570),
        ("LOG2D", 64, "corrected", 669_802, 670_570),
        ("RAW2D", 256, "corrected", 694_890, 696_170),
        ("RAW2D_LAR3", 256, "corrected", 709_994, 711_786),
        ("LOG2D", 256, "author", 669_994, 670_954),
        ("LOG2D", 64, "author", 672_874, 676_714),
        ("RAW2D", 256, "author", 695_082, 696_554),
        ("RAW2D", 64, "author", 697_962, 702_314),
        ("RAW2D_LAR3", 256, "author", 710_186, 712_170),
    ],
)
def test_parameter_counts_and_output_shape(name, frame, wiring, trainable, total):
    model = rawsed.build_model(name, frame=frame, classes=10, wiring=wiring)
    assert sum(parameter.numel() for parameter in model.parameters()) == trainable
    assert sum(value.numel() for value in model.state_dict().values() if value.is_floating_point()) == total
    with torch.no_grad():
        logits = model.eval()(torch.zeros(1, 40_960))
    assert logits.shape == (1, 40_960 // frame, 10)
    assert logits.isfinite().all()


def test_log_mel_check_values():
    tone = 0.5 * torch.sin(2 * torch.pi * 1000 * torch.arange(40_960, dtype=torch.float64) / 24_000)
    bands = LogMel(24_000, 256, 128)(tone[None].float())[0, 0]
    assert bands[0, 34:37].tolist() == pytest.approx([39.808, 50.025, 40.576], abs=2e-3)
    assert bands[159, 35].item() == pytest.approx(30.814, abs=2e-3)
    assert LogMel(24_000, 256, 128)(torch.zeros(1, 512)).unique().tolist() == [-100]


def test_lar_initialisation_bounds():
    lar = Lar(256, 128)
    assert lar.stem.weight.abs().max().item() == pytest.approx(0.02696, abs=5e-5)
    assert lar.branches[0].weight.abs().max().item() == pytest.approx(0.01906, abs=5e-5)


@pytest.mark.parametrize(
    ("length", "taps", "stride", "padding"),
    [
        (40_960, 64, 2, (31, 31)),
        (5119, 32, 2, (15, 16)),
        (638, 8, 2, (3, 3)),
        (319, 4, 2, (1, 2)),
        (9, 128, 1, (63, 64)),
    ],
)
def test_same_padding(length, taps, stride, padding):
    assert pad_same(torch.ones(length), taps, stride).tolist() == [0] * padding[0] + [1] * length + [0] * padding[1]


def assert_close(actual, expected, tolerance, name):
    scale = max(expected.abs().max().item(), 1e-3)
    assert (actual.cpu() - expected).abs().max().item() <= tolerance * scale, name


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", THESIS_MODELS)
def test_fast_models_match_stock_layers(name, training, device):
    torch.manual_seed(0)
    model = rawsed.build_model(name, frame=64, classes=3, **SMALL).train(training)
    for norm in model.modules():
        if isinstance(norm, BatchNorm):  # negative weights turn the pool's maximum into a minimum
            norm.weight.data.normal_(0.5, 1), norm.bias.data.normal_(0, 0.3), norm.running_mean.normal_(0, 0.05)
    oracle, waveforms, weights = plain(model).double(), torch.randn(3, 1024) + 0.3, torch.randn(3, 16, 3)
    expected, actual = oracle(waveforms.double()), model.to(device)(waveforms.to(device))
    assert_close(actual, expected, 1e-4, "logits")
    for key, value in model.named_buffers():
        if "running" in key:
            assert_close(value, oracle.get_buffer(key), 1e-5, key)
    if training or device == "cpu":  # cuDNN's GRU has no gradient in evaluation mode
        (expected * weights).mean().backward()
        (actual * weights.to(device)).mean().backward()
        for key, parameter in model.named_parameters():
            assert_close(parameter.grad, gradient_of(oracle, key), 1e-3, key)


@pytest.mark.parametrize(("name", "batch"), [("LOGX", 1), ("LOGX", 6), ("RAWX", 5), ("MULTISCALE", 2)])
def test_the_other_models_match_stock_layers(name, batch, device):
    torch.manual_seed(0)
    waveforms = torch.randn(batch, 9600) * torch.rand(9600).cumsum(0) / 5000
    model = calibrated(rawsed.build_model(name, channels=16), waveforms)
    oracle = plain(model).double()
    ours, theirs = (one.body if name == "MULTISCALE" else one for one in (model.to(device), oracle))
    actual, expected = ours(waveforms.to(device)), theirs(waveforms.double())
    assert_close(actual, expected, 1e-4, "logits")
    if device == "cpu":
        actual.square().mean().backward(), expected.square().mean().backward()
        for key, parameter in ours.named_parameters():
            assert_close(parameter.grad, gradient_of(theirs, key), 2e-3, key)


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [(Lar, (64, 16)), (Lar, (64, 16, (32, 64, 128), True)), (GaborBank, (960, 64))],
)
def test_learned_front_ends_have_nearly_the_same_gradients_in_bfloat16(kind, arguments):
    torch.manual_seed(0)
    front_end = kind(*arguments)
    waveforms, gradients = torch.randn(2, 1920), []
    for mixed in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
            loss = front_end(waveforms).float().square().mean()
        gradients.append(torch.autograd.grad(loss, list(front_end.parameters())))
    for exact, rounded in zip(*gradients, strict=True):
        assert torch.cosine_similarity(exact.flatten(), rounded.flatten(), dim=0, eps=1e-30) > 0.98


@pytest.mark.parametrize("name", THESIS_MODELS)
def test_mixed_precision_stays_close(name, device):
    torch.manual_seed(0)
    model, waveforms = rawsed.build_model(name, **SMALL).to(device), torch.randn(2, 8192, device=device)
    gradients = []
    for mixed in (False, True):
        with torch.autocast(device, torch.bfloat16, enabled=mixed):
            loss = (model(waveforms).float() - 1).square().mean()
        gradients.append(torch.cat([part.flatten() for part in torch.autograd.grad(loss, list(model.parameters()))]))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.9


def test_lar_does_not_depend_on_the_thread_count():
    lar, waveforms, results = Lar(64, 48), torch.randn(2, 1024), []
    for threads in (2, 1):
        torch.set_num_threads(threads)
        results.append(torch.autograd.grad(lar(waveforms).square().sum(), lar.branches[0].weight)[0])
    assert torch.equal(*results)


def test_full_size_batch_has_the_plain_gradients():
    torch.manual_seed(0)
    model, waveforms = rawsed.build_model("RAW2D", **SMALL), torch.randn(4, 40_960) * 0.02
    oracle = plain(model)
    for module in (model, oracle):
        module(waveforms).square().mean().backward()
    name = "front_end.stem.weight"
    assert_close(model.get_parameter(name).grad, gradient_of(oracle, name), 2e-2, name)


def test_dropout_is_independent_unbiased_and_its_own_gradient(device):
    torch.manual_seed(0)
    values = torch.ones(8, 32, 50, 20, device=device).to(memory_format=torch.channels_last).requires_grad_()
    first, second = Dropout(0.25)(values), Dropout(0.25)(values)
    assert first.mean().item() == pytest.approx(1, abs=0.01)
    for other in (second, first.roll(1, 1), first.roll(1, 3)):
        assert ((first == 0) & (other == 0)).float().mean().item() == pytest.approx(0.25**2, abs=0.003)
    assert torch.equal(torch.autograd.grad(first, values, torch.ones(values.shape, device=device))[0], first)


def test_gru_dropout_is_fixed_over_time(device):
    torch.manual_seed(0)
    gru, steps = Gru(64, 16, dropout=0.5, directions=1).to(device), torch.randn(2, 9, 64, device=device)
    gru(steps.requires_grad_()).sum().backward()
    dropped = steps.grad == 0
    assert dropped.any() and torch.equal(dropped.any(1), dropped.all(1)) and not torch.equal(*dropped)
    columns = (gru.state_weights.grad == 0).view(3, 16, 16)
    assert columns.any() and torch.equal(columns.any(1), columns.all(1)) and not torch.equal(columns[0], columns[1])


def test_author_wiring_scrambles_time():
    body = rawsed.build_model("LOG2D", wiring="author").body
    body.blocks = torch.nn.Identity()
    frames = torch.arange(160.0)[None, None, :, None].expand(1, 128, 160, 6)
    held = body(frames).view(160, 6, 128)[..., 0]
    assert held.tolist() == [[(6 * step + slot) % 160 for slot in range(6)] for step in range(160)]


def test_unknown_model_is_named():
    with pytest.raises(rawsed.InputError, match="RAW3D"):
        rawsed.build_model("RAW3D")


def test_models_and_loop_import_only_torch_and_numpy():
    code = "import sys, rawsed.training.loop; from rawsed.models.registry import BUILT_IN, build_model\n"
    code += "list(map(build_model, BUILT_IN)); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "pandas", "scipy", "soundfile", "mlflow", "pydantic"} & set(loaded)
