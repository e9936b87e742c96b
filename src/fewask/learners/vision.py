"""LeNet-5 and ResNet-18, untrained, as learners."""

from typing import Any

from torch import Tensor, nn

from fewask.core.specs import build
from fewask.learners.modules import Maker, ModuleLearner


def lenet5(shape: tuple[int, ...], labels: int) -> nn.Module:
    """LeCun et al. 1998, with ReLU and max pooling. Pictures of another size than 28 or 32 are pooled to 32."""
    size = shape[1:]
    return nn.Sequential(
        nn.Identity() if size in ((28, 28), (32, 32)) else nn.AdaptiveAvgPool2d(32),
        *(nn.Conv2d(shape[0], 6, 5, padding=2 if size == (28, 28) else 0), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, labels)),
    )


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


class _Residual(nn.Module):
    """Two convolutions beside a shortcut. A block that widens also halves the picture."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            _convolution(inputs, outputs, 3, stride), nn.ReLU(), _convolution(outputs, outputs, 3)
        )
        self.shortcut = nn.Identity() if stride == 1 else _convolution(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return (self.body(x) + self.shortcut(x)).relu()


def resnet18(shape: tuple[int, ...], labels: int) -> nn.Module:
    """He et al. 2016. Pictures of up to 64 pixels a side get the usual small stem: 3 x 3, with no pooling."""
    if max(shape[1:]) <= 64:
        stem = [_convolution(shape[0], 64, 3), nn.ReLU()]
    else:
        stem = [_convolution(shape[0], 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    blocks = map(_Residual, (64, 64, 64, 128, 128, 256, 256, 512), (64, 64, 128, 128, 256, 256, 512, 512))
    return nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, labels))


def lenet(**settings: Any) -> ModuleLearner:
    """LeNet-5, with the settings of `ModuleLearner`."""
    return _picture_learner("lenet", lenet5, settings)


def resnet(**settings: Any) -> ModuleLearner:
    """ResNet-18, with the settings of `ModuleLearner`."""
    return _picture_learner("resnet", resnet18, settings)


def _picture_learner(name: str, maker: Maker, settings: dict[str, Any]) -> ModuleLearner:
    learner = build(name, ModuleLearner, settings | {"module": maker})
    learner.reads_pictures = True
    return learner
