import pytest
import stot

torch = pytest.importorskip("torch")
losses = pytest.importorskip("stot.torch")


def clouds(dtype=torch.float64):
    generator = torch.Generator().manual_seed(0)
    shapes = [(6, 2), (5, 2), (6,), (5,)]
    return [(0.5 + torch.rand(shape, generator=generator, dtype=dtype)).requires_grad_() for shape in shapes]


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "value", "epsilon": 0.1, "tol": 1e-11},
        {"kind": "sinkhorn", "epsilon": 0.1, "tol": 1e-10},
        {"kind": "wasserstein", "root": True},
        {"kind": "mmd", "bandwidth": 0.5},
        {"kind": "sliced", "projections": 8},
    ],
    ids=lambda options: options["kind"],
)
def test_gradients_agree_with_finite_differences(options):
    assert torch.autograd.gradcheck(losses.Loss(seed=1, **options), clouds(), eps=1e-5, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_loss_keeps_the_type_of_its_input(dtype):
    x, y, _, _ = clouds(dtype)
    loss = losses.distance(x, y.detach(), kind="wasserstein")
    (3 * loss).backward()
    assert loss.dtype == x.grad.dtype == dtype
    assert loss.item() == pytest.approx(stot.solve(x, y).value, rel=1e-2)


def test_training_moves_a_cloud_onto_its_target():
    x, y, _, _ = clouds(torch.float32)
    shift = torch.zeros(2, requires_grad=True)
    optimiser, loss = torch.optim.SGD([shift], lr=0.4), losses.Loss(epsilon=0.1)
    for _ in range(10):
        optimiser.zero_grad()
        loss(x + shift, y + 5).backward()
        optimiser.step()
    assert shift.tolist() == pytest.approx((y.mean(0) + 5 - x.mean(0)).tolist(), abs=0.01)
