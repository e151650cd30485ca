"""The same networks and steps in plain PyTorch, at its default settings."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm
from torch.utils.flop_counter import FlopCounterMode

Step = Callable[[], None]
_ACTIVATIONS = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "linear": nn.Identity}


def translated(network: Any) -> nn.Sequential:
    """A Keras Sequential's layers, with channels first."""
    modules: list[nn.Module] = []
    for outer in network.layers:
        layer, shape = getattr(outer, "layer", outer), outer.input.shape
        module, settings = _module(layer, shape), layer.get_config()
        modules.append(module if layer is outer else spectral_norm(module))
        modules.append(_ACTIVATIONS[settings.get("activation", "linear")]())
    return nn.Sequential(*modules)


def penalized_step(network: Any, critic: Any, strata: int, m: int, critic_steps: int) -> Step:
    """Algorithm 1 or 2 on a shared draw of m rows for each of two groups in each stratum."""
    model, critics = translated(network), nn.ModuleList(translated(critic) for _ in range(strata))
    optimizer, critic_optimizer = (torch.optim.Adam(x.parameters(), 1e-4) for x in (model, critics))
    height, width, channels = network.input_shape[1:]
    inputs = torch.rand(2 * strata * m, channels, height, width)
    targets = torch.rand_like(model(inputs))

    def distance(outputs: torch.Tensor) -> Any:
        means = (
            a(x).view(2, m).mean(1) for a, x in zip(critics, outputs.chunk(strata), strict=True)
        )
        return sum(first - second for first, second in means)

    def step() -> None:
        outputs = model(inputs)
        _descend(functional.mse_loss(outputs, targets) + distance(outputs), optimizer)
        for _ in range(critic_steps):
            _descend(-distance(outputs.detach()), critic_optimizer)

    return step


def gan_step(generator: Any, discriminator: Any, m: int, weight: float) -> Step:
    G, D, R = translated(generator), translated(discriminator), translated(discriminator)
    optimizers = [torch.optim.Adam(x.parameters(), 1e-4, (0.0, 0.99)) for x in (G, D, R)]
    average, latent = copy.deepcopy(G), generator.input_shape[1]
    real = torch.rand(m, 3, *discriminator.input_shape[1:3])

    def step() -> None:
        with torch.no_grad():
            fake = G(torch.randn(m, latent))
        for judge, optimizer in zip((D, R), optimizers[1:], strict=True):
            on_real, on_fake = judge(torch.cat([real, fake])).chunk(2)
            _descend((1 - on_real).relu().mean() + (1 + on_fake).relu().mean(), optimizer)
        fake = G(torch.randn(m, latent))
        _descend(-(1 - weight) * D(fake).mean() - weight * R(fake).mean(), optimizers[0])
        with torch.no_grad():
            for averaged, now in zip(average.parameters(), G.parameters(), strict=True):
                averaged.lerp_(now, 0.001)

    return step


def operations_in(step: Step) -> int:
    """Floating-point operations in the step's convolutions and matrix products."""
    with FlopCounterMode(display=False) as counter:
        step()
    return counter.get_total_flops()


def _descend(loss: torch.Tensor, optimizer: torch.optim.Optimizer) -> None:
    optimizer.zero_grad()
    loss.backward(inputs=optimizer.param_groups[0]["params"])
    optimizer.step()


def _module(layer: Any, shape: tuple[int, ...]) -> nn.Module:
    match type(layer).__name__:
        case "Conv2D" | "Conv2DTranspose" as kind:
            conv = nn.Conv2d if kind == "Conv2D" else nn.ConvTranspose2d
            size, strides = layer.kernel_size, layer.strides
            return conv(shape[-1], layer.filters, size, strides, padding=1, bias=layer.use_bias)
        case "Dense":
            return nn.Linear(shape[-1], layer.units, layer.use_bias)
        case "BatchNormalization":
            return nn.BatchNorm2d(shape[-1])
        case "Reshape":
            return nn.Unflatten(1, (layer.target_shape[-1], *layer.target_shape[:-1]))
        case kind:
            return {
                "MaxPooling2D": nn.MaxPool2d(2),
                "UpSampling2D": nn.Upsample(scale_factor=2),
                "Flatten": nn.Flatten(),
                "ReLU": nn.ReLU(),
                "LeakyReLU": nn.LeakyReLU(0.2),
                "Activation": nn.Identity(),
            }[kind]
