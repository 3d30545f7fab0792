"""Convert the backbone to int8 for ONNX Runtime, once for each set of weights."""

import logging
import tempfile
import warnings
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors.torch import load_file

from lakeapp.models.vit import VisionTransformer

log = logging.getLogger(__name__)

# A layer stays float32 if its largest input is this many times a typical token's largest. DINOv2 parks huge values in
# a few tokens at one layer, and one int8 scale for all tokens would round the others away.
OUTLIER_RATIO = 20


def write_int8(weights: Path, target: Path) -> None:
    log.info("Preparing the backbone for this CPU; this happens once.")
    network = VisionTransformer(load_file(weights)).float().eval()
    patches = torch.randn(1, 256, network.embed.in_features, generator=torch.Generator().manual_seed(0))
    probe = patches, torch.zeros(256, network.embed.out_features)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch, warnings.catch_warnings(action="ignore"):
        exact, rounded = Path(scratch, "float32.onnx"), Path(scratch, "int8.onnx")
        # The tracing exporter names nodes after their modules, which the list of exceptions relies on.
        torch.onnx.export(
            network,
            probe,
            exact,
            dynamo=False,
            opset_version=20,
            input_names=["patches", "positions"],
            output_names=["summary", "tokens", "attention"],
            dynamic_axes={"patches": {1: "n"}, "positions": {0: "n"}, "tokens": {1: "n"}, "attention": {2: "n"}},
        )
        logging.disable(logging.WARNING)  # The quantiser gives its general advice through the root logger.
        try:
            quantize_dynamic(
                exact,
                rounded,
                op_types_to_quantize=["MatMul"],
                nodes_to_exclude=["/embed/MatMul", *_outlier_nodes(network, probe)],
                weight_type=QuantType.QInt8,
                per_channel=True,
                reduce_range=True,  # Without VNNI instructions, full 8-bit weights overflow.
            )
        finally:
            logging.disable(logging.NOTSET)
        rounded.replace(target)


@torch.no_grad()
def _outlier_nodes(network: VisionTransformer, probe: tuple[torch.Tensor, torch.Tensor]) -> list[str]:
    peaks: list[torch.Tensor] = []
    hooks = [
        block.get_submodule("contract").register_forward_pre_hook(lambda _, inputs: peaks.append(inputs[0].amax(-1)))
        for block in network.blocks
    ]
    network(*probe)
    for hook in hooks:
        hook.remove()
    return [
        f"/blocks.{n}/contract/MatMul" for n, peak in enumerate(peaks) if peak.max() > OUTLIER_RATIO * peak.median()
    ]
